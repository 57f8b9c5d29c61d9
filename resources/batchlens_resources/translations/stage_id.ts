<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="id_ID">
<context>
    <name>Slide</name>
    <message>
        <source>A part of {}</source>
        <translation>Sebagian dari {}</translation>
    </message>
    <message>
        <source>Translated by a language model</source>
        <translation>Diterjemahkan oleh model bahasa</translation>
    </message>
    <message>
        <source>Right</source>
        <translation>Benar</translation>
    </message>
    <message>
        <source>Mistake: {}</source>
        <translation>Salah: {}</translation>
    </message>
</context>
<context>
    <name>Stage</name>
    <message>
        <source>Loading…</source>
        <translation>Memuat…</translation>
    </message>
    <message>
        <source>Use the sample</source>
        <translation>Pakai contoh</translation>
    </message>
    <message>
        <source>Use my file…</source>
        <translation>Pakai berkas saya…</translation>
    </message>
    <message>
        <source>Back</source>
        <translation>Kembali</translation>
    </message>
    <message>
        <source>Next</source>
        <translation>Lanjut</translation>
    </message>
    <message>
        <source>Inspector (I)</source>
        <translation>Inspektur (I)</translation>
    </message>
    <message>
        <source>Type sentences…</source>
        <translation>Ketik kalimat…</translation>
    </message>
    <message>
        <source>Leave</source>
        <translation>Keluar</translation>
    </message>
    <message>
        <source>One sentence on each line:</source>
        <translation>Satu kalimat per baris:</translation>
    </message>
</context>
</TS>
