<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="id_ID">
<context>
    <name></name>
    <message>
        <source>&amp;Start</source>
        <translation>&amp;Mulai</translation>
    </message>
    <message>
        <source>Lan&amp;guage</source>
        <translation>&amp;Bahasa (Language)</translation>
    </message>
    <message>
        <source>&amp;Next Page (or Batch)</source>
        <translation>&amp;Halaman (atau Batch) Berikutnya</translation>
    </message>
    <message>
        <source>&amp;Previous Page (or Batch)</source>
        <translation>Halaman (atau Batch) &amp;Sebelumnya</translation>
    </message>
    <message>
        <source>Stage or &amp;Inspector</source>
        <translation>Panggung atau &amp;Inspektur</translation>
    </message>
    <message>
        <source>&amp;Add This View as a Page</source>
        <translation>&amp;Tambahkan Tampilan Ini sebagai Halaman</translation>
    </message>
    <message>
        <source>Save &amp;Lesson As…</source>
        <translation>Simpan &amp;Pelajaran Sebagai…</translation>
    </message>
    <message>
        <source>Export as P&amp;DF…</source>
        <translation>Ekspor sebagai P&amp;DF…</translation>
    </message>
    <message>
        <source>&amp;Export as Slides…</source>
        <translation>&amp;Ekspor sebagai Slide…</translation>
    </message>
    <message>
        <source>&amp;Lessons</source>
        <translation>Pe&amp;lajaran</translation>
    </message>
    <message>
        <source>Lessons</source>
        <translation>Pelajaran</translation>
    </message>
    <message>
        <source>Loading…</source>
        <translation>Memuat…</translation>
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
        <source>Use the sample</source>
        <translation>Pakai contoh</translation>
    </message>
    <message>
        <source>Use my file…</source>
        <translation>Pakai berkas saya…</translation>
    </message>
    <message>
        <source>Leave</source>
        <translation>Keluar</translation>
    </message>
    <message>
        <source>One sentence on each line. Most pages show 4, of 7 words at most.</source>
        <translation>Satu kalimat per baris. Umumnya halaman memuat 4 kalimat, paling banyak 7 kata.</translation>
    </message>
    <message>
        <source>Cancel</source>
        <translation>Batal</translation>
    </message>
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
    <message>
        <source>series</source>
        <translation>deret · series</translation>
    </message>
    <message>
        <source>items</source>
        <translation>item · items</translation>
    </message>
    <message>
        <source>texts</source>
        <translation>teks · texts</translation>
    </message>
    <message>
        <source>mapped</source>
        <translation>hasil · mapped</translation>
    </message>
    <message>
        <source>with a Keras TextVectorization</source>
        <translation>dengan TextVectorization dari Keras</translation>
    </message>
    <message>
        <source>classes</source>
        <translation>kelas</translation>
    </message>
    <message>
        <source>batch</source>
        <translation>batch</translation>
    </message>
    <message>
        <source>buffer → order</source>
        <translation>buffer → urutan</translation>
    </message>
    <message>
        <source>place: before → after</source>
        <translation>posisi: sebelum → sesudah</translation>
    </message>
    <message>
        <source>earlier</source>
        <translation>maju</translation>
    </message>
    <message>
        <source>later</source>
        <translation>mundur</translation>
    </message>
    <message>
        <source>class</source>
        <translation>kelas</translation>
    </message>
    <message>
        <source>samples in each batch</source>
        <translation>sampel di tiap batch</translation>
    </message>
    <message>
        <source>epoch</source>
        <translation>epoch</translation>
    </message>
    <message>
        <source>mixed</source>
        <translation>acak · mixed</translation>
    </message>
    <message>
        <source>grouped</source>
        <translation>dikelompokkan · grouped</translation>
    </message>
    <message>
        <source>load</source>
        <translation>muat</translation>
    </message>
    <message>
        <source>train</source>
        <translation>latih</translation>
    </message>
    <message>
        <source>in_turn</source>
        <translation>bergantian · in_turn</translation>
    </message>
    <message>
        <source>ahead</source>
        <translation>dimuat lebih dulu · ahead</translation>
    </message>
    <message>
        <source>This page needs {}.</source>
        <translation>Halaman ini memerlukan {}.</translation>
    </message>
    <message>
        <source>two sentences or more</source>
        <translation>dua kalimat atau lebih</translation>
    </message>
    <message>
        <source>sentences of different lengths</source>
        <translation>kalimat yang panjangnya berbeda</translation>
    </message>
    <message>
        <source>a sentence of two different words or more</source>
        <translation>kalimat dengan dua kata berbeda atau lebih</translation>
    </message>
    <message>
        <source>a table of texts with a label column</source>
        <translation>tabel teks dengan kolom label</translation>
    </message>
    <message>
        <source>a series of {} readings or more in a row</source>
        <translation>deret dengan {} data berturut-turut atau lebih</translation>
    </message>
    <message>
        <source>a window and a horizon of under {} steps together</source>
        <translation>jendela dan horizon yang jumlahnya kurang dari {} langkah</translation>
    </message>
    <message>
        <source>a chat with a question and an answer</source>
        <translation>chat dengan pertanyaan dan jawaban</translation>
    </message>
    <message>
        <source>ids</source>
        <translation>id token · ids</translation>
    </message>
    <message>
        <source>mask</source>
        <translation>mask</translation>
    </message>
    <message>
        <source>inputs</source>
        <translation>masukan</translation>
    </message>
    <message>
        <source>targets</source>
        <translation>target</translation>
    </message>
    <message>
        <source>labels</source>
        <translation>label · labels</translation>
    </message>
    <message>
        <source>messages</source>
        <translation>pesan · messages</translation>
    </message>
    <message>
        <source>turns</source>
        <translation>giliran · turns</translation>
    </message>
    <message>
        <source>prompt</source>
        <translation>prompt</translation>
    </message>
    <message>
        <source>packs</source>
        <translation>baris · packs</translation>
    </message>
    <message>
        <source>position_ids</source>
        <translation>posisi · position_ids</translation>
    </message>
    <message>
        <source>may_see</source>
        <translation>boleh melihat · may_see</translation>
    </message>
    <message>
        <source>step</source>
        <translation>langkah</translation>
    </message>
    <message>
        <source>distance from the state without padding</source>
        <translation>jarak dari state tanpa padding</translation>
    </message>
    <message>
        <source>gradient</source>
        <translation>gradien · gradient</translation>
    </message>
    <message>
        <source>weights</source>
        <translation>bobot · weights</translation>
    </message>
    <message>
        <source>here True means keep</source>
        <translation>di sini True = pakai</translation>
    </message>
    <message>
        <source>vector</source>
        <translation>vektor</translation>
    </message>
    <message>
        <source>kept</source>
        <translation>dipakai</translation>
    </message>
    <message>
        <source>loss</source>
        <translation>loss</translation>
    </message>
    <message>
        <source>length</source>
        <translation>panjang</translation>
    </message>
    <message>
        <source>features</source>
        <translation>fitur</translation>
    </message>
    <message>
        <source>sequence</source>
        <translation>sekuens</translation>
    </message>
    <message>
        <source>last</source>
        <translation>state akhir · last</translation>
    </message>
    <message>
        <source>readings</source>
        <translation>deret</translation>
    </message>
    <message>
        <source>training part</source>
        <translation>data latih</translation>
    </message>
    <message>
        <source>test part</source>
        <translation>data uji</translation>
    </message>
    <message>
        <source>seen</source>
        <translation>dilihat scaler</translation>
    </message>
    <message>
        <source>mean = {}</source>
        <translation>rata-rata = {}</translation>
    </message>
    <message>
        <source>first</source>
        <translation>pertama</translation>
    </message>
    <message>
        <source>second</source>
        <translation>kedua</translation>
    </message>
    <message>
        <source>output</source>
        <translation>keluaran · output</translation>
    </message>
    <message>
        <source>shuffled</source>
        <translation>diacak · shuffled</translation>
    </message>
    <message>
        <source>words</source>
        <translation>kata · words</translation>
    </message>
    <message>
        <source>2 special ids, then by frequency</source>
        <translation>2 id khusus, lalu menurut frekuensi</translation>
    </message>
    <message>
        <source>vocabulary</source>
        <translation>kosakata · vocabulary</translation>
    </message>
    <message>
        <source>rows</source>
        <translation>baris · rows</translation>
    </message>
    <message>
        <source>alphabetical</source>
        <translation>menurut abjad</translation>
    </message>
    <message>
        <source>by frequency</source>
        <translation>menurut frekuensi</translation>
    </message>
    <message>
        <source>vectors</source>
        <translation>vektor · vectors</translation>
    </message>
    <message>
        <source>row</source>
        <translation>baris · row</translation>
    </message>
    <message>
        <source>{} appear once</source>
        <translation>{} muncul sekali</translation>
    </message>
    <message>
        <source>% of the text covered</source>
        <translation>% teks yang tercakup</translation>
    </message>
    <message>
        <source>words, the commonest first</source>
        <translation>kata, mulai dari yang tersering</translation>
    </message>
    <message>
        <source>it counts padding and [UNK]</source>
        <translation>padding dan [UNK] ikut dihitung</translation>
    </message>
    <message>
        <source>test</source>
        <translation>data uji · test</translation>
    </message>
    <message>
        <source>pieces</source>
        <translation>potongan · pieces</translation>
    </message>
    <message>
        <source>tensors</source>
        <translation>tensor · tensors</translation>
    </message>
    <message>
        <source>cut</source>
        <translation>dipotong · cut</translation>
    </message>
</context>
</TS>
