"""Inspect's own checks of a sandbox, and a task with a scripted model."""
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import SandboxEnvironment, sandbox
from inspect_ai.util._sandbox.self_check import *  # noqa: F403
from support import MEND, mends, planted

import ca_sandbox
from ca_sandbox.inspect import CaSandboxEnvironment

NEED_ROOT = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}


@pytest.fixture(scope="module")
def box() -> Iterator[ca_sandbox.Box]:
    with planted() as folder, ca_sandbox.create(folder) as made:
        yield made


@pytest.fixture
async def sandbox_env(box: ca_sandbox.Box, request: pytest.FixtureRequest) -> AsyncIterator[SandboxEnvironment]:
    if request.node.originalname in NEED_ROOT:
        request.applymarker(pytest.mark.xfail(reason="it adds a user, as root", strict=True))
    yield CaSandboxEnvironment(box.aio)


def test_a_scripted_model_mends_a_repository(tmp_path: Path) -> None:
    @scorer(metrics=[accuracy()])
    def passes():  # noqa: ANN202
        async def score(state: TaskState, target: Target) -> Score:
            box = sandbox().as_type(CaSandboxEnvironment).box
            return Score(value=(await box.test()).status == "passed", answer=await box.diff())

        return score

    said = [ModelOutput.for_tool_call("mockllm/model", "bash", {"command": MEND}),
            ModelOutput.from_content("mockllm/model", "Done.")]
    for output in said:  # or Inspect downloads a tokenizer to count with
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    model = get_model("mockllm/model", custom_outputs=said)
    with planted() as folder:
        task = Task(dataset=[Sample("Mend add.")], solver=[use_tools(bash()), generate()], scorer=passes(),
                    sandbox=("ca_sandbox", str(folder)))
        [log] = eval(task, model=model, log_dir=str(tmp_path), display="none")
        assert log.status == "success", log.error
        [score] = log.samples[0].scores.values()
        assert score.value is True and mends(folder, score.answer)
