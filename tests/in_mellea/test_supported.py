from mellea.stdlib.context import ChatContext
from mellea.stdlib.sampling import MultiTurnStrategy

from howsure.mellea import Supported, start_session
from tests.api.test_check import POLICY, QUESTION, RIGHT, WRONG


def asked(model, **options):
    session = start_session(model=model, ctx=ChatContext())
    return session.instruct(QUESTION, requirements=[Supported(POLICY)], return_sampling_results=True, **options)


def test_a_contradicted_output_fails_with_its_evidence():
    result = asked(lambda messages: WRONG)
    [(_, outcome)] = result.result_validations
    assert not result.success
    assert f'"{WRONG}" is contradicted by' in outcome.reason
    assert asked(lambda messages: "The passages do not say.").success


def test_a_repair_strategy_asks_again_until_the_output_is_supported():
    result = asked(lambda messages: RIGHT if len(messages) > 1 else WRONG, strategy=MultiTurnStrategy(loop_budget=2))
    assert (result.success, result.result.value) == (True, RIGHT)
