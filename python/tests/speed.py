"""Times one command from Python, and under each framework, beside a baseline."""
import asyncio
import statistics
import subprocess
import time
from collections.abc import Callable

from minisweagent.environments.docker import DockerEnvironment
from support import containers, planted

from ca_sandbox import deepagents, inspect, minisweagent


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    def timed(work: Callable[[], object]) -> float:
        began = time.perf_counter()
        work()
        return (time.perf_counter() - began) * 1000

    ours(), theirs()
    rounds = [(timed(ours), timed(theirs)) for _ in range(31)]
    a, b = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {a:.1f} ms, {b:.1f} ms, ratio {statistics.median(x / y for x, y in rounds):.2f}")


def main() -> None:
    with planted() as folder:
        mini = minisweagent.CaSandboxEnvironment(source=str(folder))
    box = mini.box
    [container] = containers(box.id)
    image = subprocess.check_output(["docker", "inspect", "--format", "{{.Image}}", container], text=True).strip()

    def docker_exec(*argv: str) -> Callable[[], object]:
        return lambda: subprocess.run(["docker", "exec", container, *argv], check=True)

    compare("exec", lambda: box.exec(["true"]), docker_exec("true"))
    compare("deepagents", lambda: deepagents.CaSandboxBackend(box).execute("true"), docker_exec("bash", "-c", "true"))
    theirs = DockerEnvironment(image=image, run_args=["--rm", "--init", "--network=none", "--entrypoint="])
    compare("mini-swe-agent", lambda: mini.execute({"command": "true"}), lambda: theirs.execute({"command": "true"}))
    theirs.cleanup()
    with asyncio.Runner() as runner:  # its own back end runs `docker compose exec`, which is slower still
        compare("Inspect", lambda: runner.run(inspect.CaSandboxEnvironment(box.aio).exec(["true"])),
                docker_exec("true"))


if __name__ == "__main__":
    main()
