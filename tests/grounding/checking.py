from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.grounding import resolve_checker
from howsure.models.ledger import Ledger
from howsure.models.plans import carry_out


def check_all(answers, passages, question="", *, checker=None, model=None):
    asked = Asked(question)
    replies = [Reply(answer, asked) for answer in answers]
    passages = [passages] if isinstance(passages, str) else passages
    return carry_out(resolve_checker(checker).check(replies, passages), model, Ledger())


def check(answer, *args, **options):
    return check_all([answer], *args, **options)[0]


def verdicts(support):
    return [claim.verdict for claim in support.claims]
