"""LangChain's own checks of a sandbox, and an agent with a scripted model."""
from collections.abc import Iterator

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_tests.integration_tests import SandboxIntegrationTests
from support import mends, planted

import ca_sandbox
from ca_sandbox.deepagents import CaSandboxBackend

# These expect the opposite of what deepagents' own methods do, which we inherit.
CONTRADICTED = {"test_write_existing_file_fails": "write replaces a file"} | dict.fromkeys([
    "test_glob", "test_glob_basic_pattern", "test_glob_with_directories", "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class", "test_glob_with_question_mark",
], "glob returns absolute paths")


class TestBackend(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self) -> Iterator[CaSandboxBackend]:
        with planted() as folder, ca_sandbox.create(folder) as box:
            yield CaSandboxBackend(box)

    @pytest.fixture(autouse=True)
    def known(self, request: pytest.FixtureRequest) -> None:
        if reason := CONTRADICTED.get(request.node.originalname):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_: object, **__: object) -> "Scripted":
        return self


def test_a_scripted_model_mends_a_repository() -> None:
    calls = [("edit_file", {"file_path": "/work/repo/add.py", "old_string": "a - b", "new_string": "a + b"}),
             ("execute", {"command": "python -m unittest"})]
    said = [AIMessage("", tool_calls=[{"id": name, "name": name, "args": args}]) for name, args in calls]
    with planted() as folder, ca_sandbox.create(folder) as box:
        agent = create_deep_agent(Scripted(messages=iter([*said, "Done."])), backend=CaSandboxBackend(box))
        messages = agent.invoke({"messages": ["Mend add."]})["messages"]
        assert "Ran 2 tests" in messages[-2].content and "OK" in messages[-2].content
        assert mends(folder, box.diff())
