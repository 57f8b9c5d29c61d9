<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="ru_RU">
<context>
    <name>Slide</name>
    <message>
        <source>A part of {}</source>
        <translation>Часть файла {}</translation>
    </message>
    <message>
        <source>Translated by a language model</source>
        <translation>Перевод выполнен языковой моделью</translation>
    </message>
    <message>
        <source>Right</source>
        <translation>Верно</translation>
    </message>
    <message>
        <source>Mistake: {}</source>
        <translation>Ошибка: {}</translation>
    </message>
</context>
<context>
    <name>Stage</name>
    <message>
        <source>Loading…</source>
        <translation>Загрузка…</translation>
    </message>
    <message>
        <source>Use the sample</source>
        <translation>Вернуть пример</translation>
    </message>
    <message>
        <source>Use my file…</source>
        <translation>Мой файл…</translation>
    </message>
    <message>
        <source>Back</source>
        <translation>Назад</translation>
    </message>
    <message>
        <source>Next</source>
        <translation>Далее</translation>
    </message>
    <message>
        <source>Inspector (I)</source>
        <translation>Инспектор (I)</translation>
    </message>
    <message>
        <source>Type sentences…</source>
        <translation>Свои предложения…</translation>
    </message>
    <message>
        <source>Leave</source>
        <translation>Выйти</translation>
    </message>
    <message>
        <source>One sentence on each line:</source>
        <translation>По одному предложению в строке:</translation>
    </message>
</context>
</TS>
