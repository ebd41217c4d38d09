import tomllib
from importlib.resources import files

import pytest

import howsure
from howsure.answers.languages import all_languages, language_of
from howsure.answers.tokens import sentences
from howsure.answers.values.units import unit_table

# A question that asks for a verdict, a yes, a no, a refusal, and a stated answer of 7.
PHRASES = {
    "en": ("Can I return it?", "Yes.", "No.", "I don't know.", "Of 3 and 4, the answer is 7."),
    "de": ("Kann ich das umtauschen?", "Ja.", "Nein.", "Das weiß ich nicht.", "Aus 3 und 4. Antwort: 7"),
    "es": ("¿Puedo devolverlo?", "Sí.", "No.", "No lo sé.", "De 3 y 4, la respuesta es 7."),
    "fr": ("Puis-je le rendre ?", "Oui.", "Non.", "Je ne sais pas.", "Avec 3 et 4, la réponse est 7."),
    "pt": ("Posso devolver o produto?", "Sim.", "Não.", "Não sei.", "Com 3 e 4, a resposta é 7."),
    "it": ("Posso restituire il prodotto?", "Sì.", "No.", "Non lo so.", "Con 3 e 4, la risposta è 7."),
    "ru": ("Можно ли вернуть товар?", "Да.", "Нет.", "Я не знаю.", "Из 3 и 4. Ответ: 7"),
    "zh": ("可以退货吗？", "可以。", "不可以。", "我不知道。", "3和4，答案是7。"),
    "ja": ("返品できますか？", "はい。", "いいえ。", "わかりません。", "3と4なので、答えは7です。"),
    "ko": ("반품할 수 있나요?", "네.", "아니요.", "잘 모르겠습니다.", "3과 4이므로 정답은 7입니다."),
    "ar": ("هل يمكنني إرجاعه؟", "نعم.", "لا.", "لا أعرف.", "من 3 و 4، الإجابة: 7"),
    "hi": ("क्या मैं इसे लौटा सकता हूँ?", "हाँ।", "नहीं।", "मुझे नहीं पता।", "3 और 4 से, उत्तर: 7"),
}


@pytest.mark.parametrize("code", PHRASES)
def test_verdicts_refusals_and_markers(code):
    question, yes, no, refusal, stated = PHRASES[code]
    assert language_of(question).code == code
    assert [howsure.score([text] * 2, question=question).final_answer for text in (yes, no)] == ["yes", "no"]
    assert howsure.score([refusal] * 2, question=question).non_answers == {"refusal": 1}
    assert howsure.score([stated, "7"], question=question).confidence > 0.7
    assert howsure.score([stated, "4"], question=question).confidence < 0.3


@pytest.mark.parametrize("language", all_languages(), ids=repr)
def test_a_file_names_only_known_lists_and_units(language):
    known = tomllib.loads(files("howsure.answers.languages").joinpath("en.toml").read_text("utf-8"))["lists"]
    assert set(language.lists) <= set(known)
    amounts = [amount.split()[1] for amount in language.tables["amounts"].values()]
    units = {*language.tables["units"].values(), *language.tables["periods"].values(), *amounts}
    assert units <= set(unit_table().by_name)


@pytest.mark.parametrize(
    "parts",
    [
        ["Die Frist endet am 3. März.", "Es dauert ca. 5 Tage, z. B. bis Freitag.", "Danke."],
        ["Dr. Lee met J. R. Smith on Aug. 3.", "It contains vitamin C.", "The score was 3.", "Then it rained."],
        ["可以退货", "请在七天内申请！", "还有问题吗？"],
        ["यह सही है।", "धन्यवाद।"],
    ],
)
def test_sentences_end_where_they_should(parts):
    text = f"{parts[0]}。{''.join(parts[1:])}" if parts[0] == "可以退货" else " ".join(parts)
    assert sentences(text) == parts
