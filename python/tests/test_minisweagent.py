"""mini-swe-agent with a scripted model."""
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments import get_environment
from minisweagent.models.test_models import DeterministicModel, make_output
from support import MEND, containers, eventually, mends, planted


def test_a_scripted_model_mends_a_repository() -> None:
    commands = [MEND, "python -m unittest", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"]
    model = DeterministicModel(outputs=[make_output("", [{"command": command}], cost=0) for command in commands])
    with planted() as folder:
        env = get_environment({"environment_class": "ca_sandbox.minisweagent.CaSandboxEnvironment",
                               "source": str(folder)})
        agent = DefaultAgent(model, env, system_template="On {{system}}.", instance_template="{{task}}")
        result = agent.run("Mend add.")
        assert result["exit_status"] == "Submitted" and mends(folder, result["submission"])
        assert agent.messages[0]["content"] == "On Linux." and "Ran 2 tests" in str(agent.messages)
    box_id = env.box.id
    del env, agent
    eventually(lambda: not containers(box_id, "--all"))
