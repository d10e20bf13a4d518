import random

from catalog_pipeline.cli.output import print_table, say, warn
from catalog_pipeline.cli.terminal import drawn_table


def test_a_pipe_gets_the_table_that_rich_would_draw(capsys):
    chance = random.Random(1)
    texts = ["", "a", "two words", " padded ", "[bold]x", "名前", "two\nlines", "long " * 30]
    for _ in range(150):
        are_numbers = [chance.random() < 0.4 for _ in range(chance.randint(1, 4))]
        headings = [chance.choice(["A", "Some heading", "In [/eu]"]) for _ in are_numbers]
        rows = [
            [chance.randrange(999) if is_number else chance.choice(texts) for is_number in are_numbers]
            for _ in range(chance.randint(1, 3))
        ]
        print_table(headings, rows)
        lines = [headings, *([*map(str, row)] for row in rows)]
        assert capsys.readouterr().out == drawn_table(lines, are_numbers, 240) + "\n"


def test_control_codes_reach_no_pipe(capsys):
    say("a\x1b[2Jb", "bold")
    warn("c\x07")
    print_table(["Name"], [["d\x1b"]])
    assert tuple(capsys.readouterr()) == ("a\\x1b[2Jb\nName\n─────\nd\\x1b\n\n", "c\\x07\n")
