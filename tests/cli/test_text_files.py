"""Text files as editors save them."""

import pytest

from depcheck.settings.text import decode_text

PINS = "".join(f"package-{number}==1.{number}\n" for number in range(2000))
SAVED = [
    *((word, "cp1252") for word in ("größe", "Größe ändern", "informação", "é", "“x” €")),
    *((word, "gbk") for word in ("依赖", "模型", "通义千问", "服")),
    *(("größe 依赖", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ("固定版本\uff0c否则启动失败", "utf-16-be"),
    ("\x1b[31mred\x1b[0m", "utf-8"),
]


@pytest.mark.parametrize(("word", "encoding"), SAVED)
@pytest.mark.parametrize("length", [10, 1000, len(PINS)])
def test_one_word_among_much_ascii_is_read_rightly(word, encoding, length):
    for text in (f"# {word}\n{PINS[:length]}", f"{PINS[:length]}\n-r /data/{word}/base.txt\n"):
        assert decode_text(text.encode(encoding), "file") == text


@pytest.mark.parametrize(
    ("word", "encoding"), [("依存関係です、", "shift_jis"), ("зависимости", "cp1251"), ("зависимости", "cp866")]
)
def test_a_comment_in_another_code_page_does_not_spoil_the_rest(word, encoding):
    assert decode_text(f"# {word}\nflask==2\n".encode(encoding), "file").endswith("\nflask==2\n")
    assert decode_text(f"flask==2 # {word}".encode(encoding), "file").startswith("flask==2 # ")
