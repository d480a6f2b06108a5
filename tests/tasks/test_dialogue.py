import json
import re

from tests.harness import in_process, run, write


def converses(api, *, skip=lambda prompt: ()):
    def responses(prompt):
        asked = re.findall(r"(?m)^(\d+)\. (.*)$", prompt.instructions.partition("# Questions")[2])
        answer = {"confidence": "high", "alternatives": ["Wait."]}
        return [
            {"question": int(n), "response": f"On {text}", **answer} for n, text in asked if int(n) not in skip(prompt)
        ]

    api.model.members |= {"responses": responses, "synthesis": "Go ahead.", "open_questions": ["How many users?"]}


async def test_every_question_is_answered_and_the_talk_goes_on_after_a_restart(tools, api, project, backend):
    converses(api, skip=lambda prompt: () if prompt.is_correction or "Cost?" in prompt.text else (2,))
    write(project, {"plan.md": "Use a queue.\n"})
    arguments = {"perspective": "an operator", "context": "Two hosts.", "context_files": ["plan.md"]}
    reply = await tools.dialogue(topic="Queues", questions=["Redis?", "Retries?"], **arguments)

    assert "nothing for question 2" in api.calls[1].prompt.text
    assert [(each["question"], each["response"]) for each in reply["result"]["responses"]] == [
        ("Redis?", "On Redis?"),
        ("Retries?", "On Retries?"),
    ]
    assert reply["result"]["open_questions"] == ["How many users?"]
    async with in_process() as restarted:
        more = await restarted.resume(session_id=reply["session_id"], message="Cost?")
    assert [each["response"] for each in more["result"]["responses"]] == ["On Cost?"]
    assert all(
        text in api.calls[-1].prompt.text
        for text in ("an operator", "Two hosts.", "Use a queue.", "Answer: On Retries?")
    )


async def test_a_question_that_stays_unanswered_makes_it_invalid(tools, api):
    converses(api, skip=lambda prompt: (1,))
    reply = await tools.dialogue(topic="Queues", questions=["Redis?", "Retries?"])

    assert (reply["status"], reply["validation"]["checks"]["completeness"]) == ("invalid", "failed")
    assert "receipts" not in api.calls[0].prompt.text


def test_the_command_takes_several_questions(api, backend):
    converses(api)
    done = run("dialogue", "Queues", "--questions", "Redis?", "--questions", "Retries?", "--json")
    assert len(json.loads(done.stdout)["result"]["responses"]) == 2
