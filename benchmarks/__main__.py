"""Run the named benchmarks, or all of them."""

import argparse
import importlib
import inspect
import pkgutil

import benchmarks

names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]
names = [name for name in names if name not in ("__main__", "masks")]
parser = argparse.ArgumentParser(prog="./run benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
parser.add_argument("--masks", nargs="+", metavar="FOLDER", help="score folders of images with masks")
parser.add_argument("--seed", type=int, help="draw fresh images, in the benchmarks that score generated ones")
arguments = parser.parse_args()
if arguments.masks:
    importlib.import_module("benchmarks.masks").run(*arguments.masks)
chosen = arguments.names or ([] if arguments.masks else names)
if unknown := set(chosen) - set(names):
    parser.error(f"no benchmark is named {', '.join(unknown)}")
for name in chosen:
    print(f"\n## {name}\n", flush=True)
    run = importlib.import_module(f"benchmarks.{name}").run
    seeded = arguments.seed is not None and "seed" in inspect.signature(run).parameters
    run(seed=arguments.seed) if seeded else run()
