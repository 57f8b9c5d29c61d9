<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="ru_RU">
<context>
    <name></name>
    <message>
        <source>&amp;Start</source>
        <translation>&amp;Начать</translation>
    </message>
    <message>
        <source>Lan&amp;guage</source>
        <translation>&amp;Язык (Language)</translation>
    </message>
    <message>
        <source>&amp;Next Page (or Batch)</source>
        <translation>&amp;Следующая страница (или батч)</translation>
    </message>
    <message>
        <source>&amp;Previous Page (or Batch)</source>
        <translation>&amp;Предыдущая страница (или батч)</translation>
    </message>
    <message>
        <source>Stage or &amp;Inspector</source>
        <translation>Сцена или &amp;инспектор</translation>
    </message>
    <message>
        <source>&amp;Add This View as a Page</source>
        <translation>&amp;Добавить этот вид как страницу</translation>
    </message>
    <message>
        <source>Save &amp;Lesson As…</source>
        <translation>Сохранить &amp;урок как…</translation>
    </message>
    <message>
        <source>Export as P&amp;DF…</source>
        <translation>&amp;Экспорт в PDF…</translation>
    </message>
    <message>
        <source>&amp;Export as Slides…</source>
        <translation>Э&amp;кспорт слайдов…</translation>
    </message>
    <message>
        <source>&amp;Lessons</source>
        <translation>&amp;Уроки</translation>
    </message>
    <message>
        <source>Lessons</source>
        <translation>Уроки</translation>
    </message>
    <message>
        <source>Loading…</source>
        <translation>Загрузка…</translation>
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
        <source>Use the sample</source>
        <translation>Вернуть пример</translation>
    </message>
    <message>
        <source>Use my file…</source>
        <translation>Мой файл…</translation>
    </message>
    <message>
        <source>Leave</source>
        <translation>Выйти</translation>
    </message>
    <message>
        <source>One sentence on each line. Most pages show 4, of 7 words at most.</source>
        <translation>По одному предложению в строке. Обычно видны 4 из них, до 7 слов в каждом.</translation>
    </message>
    <message>
        <source>Cancel</source>
        <translation>Отмена</translation>
    </message>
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
    <message>
        <source>series</source>
        <translation>ряд · series</translation>
    </message>
    <message>
        <source>items</source>
        <translation>элементы · items</translation>
    </message>
    <message>
        <source>texts</source>
        <translation>тексты · texts</translation>
    </message>
    <message>
        <source>mapped</source>
        <translation>результат · mapped</translation>
    </message>
    <message>
        <source>with a Keras TextVectorization</source>
        <translation>с TextVectorization из Keras</translation>
    </message>
    <message>
        <source>classes</source>
        <translation>классы</translation>
    </message>
    <message>
        <source>batch</source>
        <translation>батч</translation>
    </message>
    <message>
        <source>buffer → order</source>
        <translation>буфер → порядок</translation>
    </message>
    <message>
        <source>place: before → after</source>
        <translation>место: до → после</translation>
    </message>
    <message>
        <source>earlier</source>
        <translation>к началу</translation>
    </message>
    <message>
        <source>later</source>
        <translation>к концу</translation>
    </message>
    <message>
        <source>class</source>
        <translation>класс</translation>
    </message>
    <message>
        <source>samples in each batch</source>
        <translation>примеров в каждом батче</translation>
    </message>
    <message>
        <source>epoch</source>
        <translation>эпоха</translation>
    </message>
    <message>
        <source>mixed</source>
        <translation>вперемешку · mixed</translation>
    </message>
    <message>
        <source>grouped</source>
        <translation>по длине · grouped</translation>
    </message>
    <message>
        <source>load</source>
        <translation>загрузка</translation>
    </message>
    <message>
        <source>train</source>
        <translation>обучение</translation>
    </message>
    <message>
        <source>in_turn</source>
        <translation>по очереди · in_turn</translation>
    </message>
    <message>
        <source>ahead</source>
        <translation>с опережением · ahead</translation>
    </message>
    <message>
        <source>This page needs {}.</source>
        <translation>Для этой страницы нужно вот что: {}.</translation>
    </message>
    <message>
        <source>two sentences or more</source>
        <translation>два предложения или больше</translation>
    </message>
    <message>
        <source>sentences of different lengths</source>
        <translation>предложения разной длины</translation>
    </message>
    <message>
        <source>a sentence of two different words or more</source>
        <translation>предложение хотя бы из двух разных слов</translation>
    </message>
    <message>
        <source>a table of texts with a label column</source>
        <translation>таблица текстов со столбцом меток</translation>
    </message>
    <message>
        <source>a series of {} readings or more in a row</source>
        <translation>ряд без пропусков длиной не меньше {}</translation>
    </message>
    <message>
        <source>a window and a horizon of under {} steps together</source>
        <translation>окно и горизонт общей длиной меньше {}</translation>
    </message>
    <message>
        <source>a chat with a question and an answer</source>
        <translation>чат с вопросом и ответом</translation>
    </message>
    <message>
        <source>ids</source>
        <translation>индексы · ids</translation>
    </message>
    <message>
        <source>mask</source>
        <translation>маска · mask</translation>
    </message>
    <message>
        <source>inputs</source>
        <translation>входы</translation>
    </message>
    <message>
        <source>targets</source>
        <translation>цели</translation>
    </message>
    <message>
        <source>labels</source>
        <translation>метки · labels</translation>
    </message>
    <message>
        <source>messages</source>
        <translation>сообщения · messages</translation>
    </message>
    <message>
        <source>turns</source>
        <translation>реплики · turns</translation>
    </message>
    <message>
        <source>prompt</source>
        <translation>запрос · prompt</translation>
    </message>
    <message>
        <source>packs</source>
        <translation>строки · packs</translation>
    </message>
    <message>
        <source>position_ids</source>
        <translation>позиции · position_ids</translation>
    </message>
    <message>
        <source>may_see</source>
        <translation>что видно · may_see</translation>
    </message>
    <message>
        <source>step</source>
        <translation>шаг</translation>
    </message>
    <message>
        <source>distance from the state without padding</source>
        <translation>отличие от состояния без паддинга</translation>
    </message>
    <message>
        <source>gradient</source>
        <translation>градиент · gradient</translation>
    </message>
    <message>
        <source>weights</source>
        <translation>веса · weights</translation>
    </message>
    <message>
        <source>here True means keep</source>
        <translation>здесь True — «оставить»</translation>
    </message>
    <message>
        <source>vector</source>
        <translation>вектор</translation>
    </message>
    <message>
        <source>kept</source>
        <translation>виден</translation>
    </message>
    <message>
        <source>loss</source>
        <translation>потери</translation>
    </message>
    <message>
        <source>length</source>
        <translation>длина</translation>
    </message>
    <message>
        <source>features</source>
        <translation>признаки</translation>
    </message>
    <message>
        <source>sequence</source>
        <translation>послед.</translation>
    </message>
    <message>
        <source>last</source>
        <translation>последнее состояние · last</translation>
    </message>
    <message>
        <source>readings</source>
        <translation>ряд</translation>
    </message>
    <message>
        <source>training part</source>
        <translation>обучение</translation>
    </message>
    <message>
        <source>test part</source>
        <translation>тест</translation>
    </message>
    <message>
        <source>seen</source>
        <translation>видит нормировка</translation>
    </message>
    <message>
        <source>mean = {}</source>
        <translation>среднее = {}</translation>
    </message>
    <message>
        <source>first</source>
        <translation>первая</translation>
    </message>
    <message>
        <source>second</source>
        <translation>вторая</translation>
    </message>
    <message>
        <source>output</source>
        <translation>выход · output</translation>
    </message>
    <message>
        <source>shuffled</source>
        <translation>перемешано · shuffled</translation>
    </message>
    <message>
        <source>words</source>
        <translation>слова · words</translation>
    </message>
    <message>
        <source>2 special ids, then by frequency</source>
        <translation>2 служебных индекса, затем по частоте</translation>
    </message>
    <message>
        <source>vocabulary</source>
        <translation>словарь · vocabulary</translation>
    </message>
    <message>
        <source>rows</source>
        <translation>строки · rows</translation>
    </message>
    <message>
        <source>alphabetical</source>
        <translation>по алфавиту</translation>
    </message>
    <message>
        <source>by frequency</source>
        <translation>по частоте</translation>
    </message>
    <message>
        <source>vectors</source>
        <translation>векторы · vectors</translation>
    </message>
    <message>
        <source>row</source>
        <translation>строка · row</translation>
    </message>
    <message>
        <source>{} appear once</source>
        <translation>по одному разу: {}</translation>
    </message>
    <message>
        <source>% of the text covered</source>
        <translation>% покрытого текста</translation>
    </message>
    <message>
        <source>words, the commonest first</source>
        <translation>слова, от частых к редким</translation>
    </message>
    <message>
        <source>it counts padding and [UNK]</source>
        <translation>считая паддинг и [UNK]</translation>
    </message>
    <message>
        <source>test</source>
        <translation>тестовая часть · test</translation>
    </message>
    <message>
        <source>pieces</source>
        <translation>кусочки · pieces</translation>
    </message>
    <message>
        <source>tensors</source>
        <translation>тензоры · tensors</translation>
    </message>
    <message>
        <source>cut</source>
        <translation>обрезано · cut</translation>
    </message>
</context>
</TS>
