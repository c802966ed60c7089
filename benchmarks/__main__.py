"""Run the named benchmarks, or all of them."""

import argparse
import importlib
import pkgutil

import benchmarks

names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]
names.remove("__main__")
parser = argparse.ArgumentParser(prog="./run benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
chosen = parser.parse_args().names or names
if unknown := set(chosen) - set(names):
    parser.error(f"no benchmark is named {', '.join(unknown)}")
for name in chosen:
    print(f"\n## {name}\n", flush=True)
    importlib.import_module(f"benchmarks.{name}").run()
