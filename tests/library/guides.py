"""The code samples in the docs."""

import re
from pathlib import Path


def code_in(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
