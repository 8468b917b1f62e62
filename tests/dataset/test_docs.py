import re

import pytest

from tests.dataset.clips import write_dataset


@pytest.mark.parametrize("page", ["format.md", "reading.md"])
def test_the_examples_run(page, pytestconfig, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (pytestconfig.rootpath / "docs" / page).read_text(), re.DOTALL)
    assert examples
    write_dataset(tmp_path / "my-data", regions=1, duration_us=100_000)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})
