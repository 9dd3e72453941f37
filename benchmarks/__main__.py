"""Run the named benchmarks, or `targets`, and print their figures as Markdown."""

import argparse
import ast
import importlib
from pathlib import Path

from benchmarks.harness import hardware


def find_benchmarks() -> dict[str, str]:
    """Each benchmark's name and first docstring line, found without importing what it needs."""
    found = {}
    for file in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = ast.parse(file.read_text(encoding="utf-8"))
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            found[file.stem] = (ast.get_docstring(module) or "").partition("\n")[0]
    return found


def main() -> None:
    benchmarks = find_benchmarks()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:14}{summary}" for name, summary in benchmarks.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="name")
    names = parser.parse_args().names or ["targets"]
    if unknown := [name for name in names if name not in benchmarks]:
        parser.error(f"no benchmark is called {unknown[0]!r}; choose from {', '.join(benchmarks)}")
    print(hardware())
    for name in names:
        print(f"\n## {name}\n\n{benchmarks[name]}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
