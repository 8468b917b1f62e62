"""``benchmark_epit --device cuda``, under a name of its own so that the card's rows stand beside the CPU's."""

from scripts.benchmarks.benchmark_epit import main
from scripts.benchmarks.reporting import run_benchmark

if __name__ == "__main__":
    run_benchmark(lambda: main("cuda"))
