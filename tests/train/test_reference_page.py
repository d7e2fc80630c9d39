import subprocess
from pathlib import Path


def test_the_options_page_is_current(build):
    """To renew it: build/quadriga --reference > docs/options.md"""
    page = Path(__file__).parents[2] / "docs" / "options.md"
    assert page.read_text() == subprocess.check_output(
        [build / "quadriga", "--reference"], text=True
    )
