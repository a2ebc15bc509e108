"""The gem attaches to its own process where Yama lets only ancestors trace."""

import pathlib
import re
import shutil

from support import ROOT, need
from support.call_graph import output_of
from support.gem import Gem
from test_old_kernel import boot, install, make_system


def test_the_gem_under_yama(stage, staged_command):
    root, log, gem = stage / "yama", stage / "yama-console", Gem(stage / "yama-gem", staged_command)
    make_system(root, staged_command)
    shutil.copy(ROOT / "tests/old_kernel/yama-init", root / "init")
    install(root, need("ruby"), "/bin/ruby")
    *libraries, installed = output_of(
        *gem.environment(), "ruby", "-e", "puts RbConfig::CONFIG.values_at('rubylibdir', "
        "'rubyarchdir'), Gem::Specification.find_by_name('ringside').gem_dir").split()
    for folder in libraries:
        shutil.copytree(folder, root / folder.lstrip("/"), ignore_dangling_symlinks=True)
    shutil.copytree(pathlib.Path(installed, "lib"), root / "gem")
    shutil.copytree(gem.programs, root / "scripts")
    guest = boot(root, [], log)
    try:
        guest.wait(600)
    finally:
        guest.kill()
    console = log.read_text(errors="replace")
    assert "ptrace_scope forbids" in console, "Yama should refuse a plain attach"
    for line in (r"^status 0$", r"% +parent$", r"% +child$"):
        assert len(re.findall(line, console, re.MULTILINE)) == 2, console
