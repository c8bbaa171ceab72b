"""Finds the results that rest on a guess, by playing them again with the guess made otherwise."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from seawall.audit.engine import Verdict, violations
from seawall.audit.rules import RULES
from seawall.audit.rules.base import Violation, stored_as, unknown
from seawall.audit.rules.cloudwatch.silence import ALARM_CANNOT_FIRE, FAILURE_TELLS_NOBODY
from seawall.audit.rules.guesses import END_IS_OUTSIDE, RESTS_ON_A_GUESS
from seawall.drill.alternatives import Alternative, alternatives
from seawall.drill.outline import Outline, Place, place_of, size_of
from seawall.drill.placeholders import Guess, Placeholders
from seawall.drill.results import Outcome, Result
from seawall.model.app import Resource, Stack, group
from seawall.model.identity import ALARM
from seawall.model.values import TOKEN, service_of
from seawall.services.awslambda.asynchronous import async_queue
from seawall.services.core.delivery import Delivery, Mode, deliveries
from seawall.services.refusals import refusal

Play = Callable[[Delivery], list[Result]]

_PERMISSION_RULES = ("work-cannot-arrive", "dlq-cannot-receive")
_ADVICE = {"Parameter": "give-parameter", "region": "give-region", "account": "give-account"}


class _Replay(NamedTuple):
    shapes: dict[Place, object]
    """The resources that differ from those that were played first."""
    results: list[Result]


class Guesses:
    """Weighs the results of one deployment.

    Args:
        deployment: The deployment that was played.
        player_for: Gives the function that plays the deliveries of another deployment.
    """

    def __init__(
        self, deployment: Placeholders, player_for: Callable[[Placeholders], Play]
    ) -> None:
        self._deployment, self._player_for = deployment, player_for
        self._others: dict[tuple[int, ...], _OtherDeployment] = {}
        self._causes: dict[object, Verdict] = {}

    def weigh(self, delivery: Delivery, results: list[Result]) -> None:
        """Make each result that rests on a guess unknown, with a cause that names the guess."""
        if results[0].outcome is Outcome.UNTESTED and (cause := self._outside_end(delivery)):
            for result in results:
                result.causes = [cause]
            return
        # A result is compared as it was played, so none is changed until all are weighed.
        doubts = [*self._changed_by_guesses(delivery, results), *self._unsure(delivery, results)]
        for result, _, _ in doubts:
            result.causes = []  # What was blamed for it may not be so.
        for result, cause, is_outcome_in_doubt in doubts:
            if cause not in result.causes:
                result.causes.append(cause)
            if is_outcome_in_doubt and result.outcome is not Outcome.UNTESTED:
                message = self._deployment.app.shown(cause.violation.message)
                result.outcome, result.held_in = Outcome.UNTESTED, None
                result.reason = f"{message} As it was played: {result.reason}"

    def _changed_by_guesses(
        self, delivery: Delivery, results: list[Result]
    ) -> Iterator[tuple[Result, Verdict, bool]]:
        """Each result that an alternative changes, the cause, and whether the outcome changes."""
        has_failure = any(result.is_bad for result in results)
        settled: set[Guess] = set()
        replays: list[_Replay] = []
        for together in self._rounds:
            if not has_failure and all(alternative.changes_default for alternative in together):
                continue
            suspects = self._suspects(together, delivery)
            for alternative in suspects:
                if alternative.guess in settled or (
                    alternative.changes_default and not has_failure
                ):
                    continue
                other = self._other(together if len(suspects) == 1 else [alternative])
                for result, replayed in other.changed(alternative, delivery, results, replays):
                    # A low and a high value may each change other results.
                    if not alternative.guess.is_free:
                        settled.add(alternative.guess)
                    is_other_outcome = _fate(result) != _fate(replayed)
                    yield result, self._cause(alternative, other, delivery), is_other_outcome

    def _suspects(self, together: list[Alternative], delivery: Delivery) -> list[Alternative]:
        """The alternatives of a round that may be why a delivery's surroundings differ."""
        roots = {self._roots.get(source) for source, _ in self._other(together).differs(delivery)}
        if not roots:
            return []
        local = [
            found for found in together if found.guess.stack and found.guess.stack.root in roots
        ]
        return local or together

    @cached_property
    def _roots(self) -> dict[object, Stack]:
        return {stack.source: stack.root for stack in self._deployment.app.stacks}

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self._deployment.app)

    @cached_property
    def _rounds(self) -> list[list[Alternative]]:
        """Every stack takes its next alternative at once, so that cost is linear in the stacks."""
        app = self._deployment.app
        for delivery in deliveries(app):  # A guess is made when its value is first read.
            self._outline.around(delivery)
        by_stack = alternatives(self._deployment)
        rounds = [[alternative] for alternative in by_stack.pop(None, [])]
        for together in zip_longest(*by_stack.values()):
            rounds.append([alternative for alternative in together if alternative])
        return rounds

    def _other(self, together: Sequence[Alternative]) -> "_OtherDeployment":
        key = tuple(map(id, together))
        if key not in self._others:
            settings = dict(ChainMap(*(alternative.settings for alternative in together)))
            deployment = Placeholders(
                self._deployment.sources, self._deployment.parameters, settings
            )
            self._others[key] = _OtherDeployment(deployment, self._outline, self._player_for)
        return self._others[key]

    def _cause(
        self, alternative: Alternative, other: "_OtherDeployment", delivery: Delivery
    ) -> Verdict:
        """The one finding of a guess, for the stack that asks for it."""
        guess = alternative.guess
        stack = guess.stack or delivery.owner.stack.root
        key = stack.root, guess.kind, guess.name
        if key not in self._causes:
            place = self._first_changed(other, stack.root) or delivery.owner
            self._causes[key] = Verdict(RESTS_ON_A_GUESS, _doubt(alternative, place))
        return self._causes[key]

    def _first_changed(self, other: "_OtherDeployment", root: Stack) -> Resource | None:
        """The same resource whichever delivery shows the guess first, for baselines' sake."""
        changed: set[Place] = set()
        for delivery in deliveries(self._deployment.app):
            if delivery.owner.stack.root is root and (places := other.differs(delivery)):
                is_only_added = places.isdisjoint(self._outline.around(delivery))
                changed |= {place_of(delivery.owner)} if is_only_added else places
        stacks = (stack for stack in self._deployment.app.stacks if stack.root is root)
        for stack in stacks:
            ids = sorted(logical_id for source, logical_id in changed if source is stack.source)
            if resource := next(filter(None, map(stack.resource, ids)), None):
                return resource
        return None

    def _unsure(
        self, delivery: Delivery, results: list[Result]
    ) -> Iterator[tuple[Result, Verdict, bool]]:
        """The results that pass only if a permission that cannot be resolved is in place."""
        routes = (async_queue(delivery) or delivery.carrier).on_failure
        for result in results:
            steps = [delivery, *routes] if result.outcome is Outcome.HELD else [delivery]
            for step in () if result.is_bad or result.is_unknown else steps:
                cause = refusal(step)
                if cause is None or cause.id != "unresolved":
                    continue
                if verdict := self._unresolved.get((step.owner.stack, cause.cause)):
                    yield result, verdict, True

    @cached_property
    def _unresolved(self) -> dict[object, Verdict]:
        """The audit's findings of such permissions, by stack and cause."""
        found: dict[object, Verdict] = {}
        rules = (RULES[name] for name in _PERMISSION_RULES)
        for rule, violation in violations(self._deployment.app, rules):
            if violation.fix.id == "unresolved":
                key = violation.resource.stack, violation.fix.values["decision"].cause
                found[key] = Verdict(rule, violation)
        return found

    @cached_property
    def _outside_owners(self) -> dict[tuple[Stack, str], list[Resource]]:
        return group(
            ((delivery.owner.stack, _outside_address(delivery)), delivery.owner)
            for delivery in deliveries(self._deployment.app)
        )

    def _outside_end(self, delivery: Delivery) -> Verdict | None:
        """The cause, if the queue or the function that decides a delivery's fate is elsewhere."""
        address = _outside_address(delivery)
        if not address:
            return None
        stack = delivery.owner.stack
        if (stack, address) not in self._causes:
            owners = self._outside_owners.get((stack, address), [delivery.owner])
            place = min(owners, key=lambda owner: owner.id)
            guess = self._deployment.guess_in(address, stack)
            if guess and guess.stack:
                message = f"Cannot tell what becomes of its work: {_lacking(guess)}."
                about, fix, values = guess.name, "give-arn", {"name": guess.name}
            else:
                message = (
                    f"Cannot tell what becomes of its work: {address} is not in these templates."
                )
                about, fix, values = stored_as(address), "give-template", {"address": address}
            violation = unknown(place, message, about, fix, **values)
            self._causes[stack, address] = Verdict(END_IS_OUTSIDE, violation)
        return self._causes[stack, address]


class _OtherDeployment:
    """A deployment with some guesses made otherwise."""

    def __init__(
        self, deployment: Placeholders, first: Outline, player_for: Callable[[Placeholders], Play]
    ) -> None:
        self._deployment, self._first, self._player_for = deployment, first, player_for
        self._outline = Outline(deployment.app)
        self._differences: dict[tuple[int, int], set[Place]] = {}

    @cached_property
    def _play(self) -> Play:
        return self._player_for(self._deployment)

    def differs(self, delivery: Delivery) -> set[Place]:
        """The resources around a delivery that are otherwise here. None if it is not here."""
        counterpart = self._outline.counterpart(delivery, self._first)
        if counterpart is None:
            return set()
        there, here = self._first.around(delivery), self._outline.around(counterpart)
        key = id(there), id(here)
        if key not in self._differences:
            places = there.keys() | here.keys()
            self._differences[key] = {at for at in places if there.get(at) != here.get(at)}
        return self._differences[key]

    def _may_change(self, delivery: Delivery, counterpart: Delivery, results: list[Result]) -> bool:
        """Whether anything differs that can matter. If not, it need not be played again."""
        there, here = self._first.around(delivery), self._outline.around(counterpart)
        raised = {place_of(alarm) for result in results for alarm in result.alarms}
        lacks_notice = any(result.is_bad for result in results)
        for place in self.differs(delivery):
            matters_there = place in there and not self._first.is_bystander(place, delivery)
            matters_here = place in here and not self._outline.is_bystander(place, counterpart)
            if not matters_there and not matters_here:
                continue
            source, logical_id = place
            if source.template.resources[logical_id]["Type"] != ALARM or place in raised:
                return True
            if lacks_notice and place in here:
                return True
        return False

    def changed(
        self,
        alternative: Alternative,
        delivery: Delivery,
        results: list[Result],
        replays: list[_Replay],
    ) -> Iterator[tuple[Result, Result]]:
        """Each of a delivery's results that is another here, with that other.

        `replays` has those of the delivery so far, and gains this one unless it is like another.
        """
        counterpart = self._outline.counterpart(delivery, self._first)
        if counterpart is None or not self._may_change(delivery, counterpart, results):
            return
        there, here = self._first.around(delivery), self._outline.around(counterpart)
        if alternative.changes_default and size_of(here) <= size_of(there):
            return  # A remedy adds something.
        shapes = {place: here.get(place) for place in self.differs(delivery)}
        replayed = next((known.results for known in replays if known.shapes == shapes), None)
        if replayed is None:
            replayed = self._play(counterpart)
            replays.append(_Replay(shapes, replayed))
        if alternative.guess.is_free and replayed[0].outcome is not Outcome.DELIVERED:
            return  # Nobody deploys with a value that stops all work.
        for result, other in zip(results, replayed, strict=False):
            if alternative.changes_default:
                is_changed = result.is_bad and not other.is_bad and not other.is_unknown
                is_changed |= _gains_an_alarm(result, other)
            else:
                is_changed = (_fate(result), result.is_bad) != (_fate(other), other.is_bad)
            if is_changed:
                yield result, other


def _gains_an_alarm(result: Result, other: Result) -> bool:
    """Whether an alarm that is missing is there in the other deployment, even if it stays quiet."""
    lacks_one = any(cause.rule == FAILURE_TELLS_NOBODY for cause in result.causes)
    has_one = any(cause.rule == ALARM_CANNOT_FIRE for cause in other.causes)
    return result.is_bad and lacks_one and (has_one or bool(other.notices))


def _fate(result: Result) -> Outcome:
    """Its outcome. Work that blocks a shard until it expires is lost too."""
    return Outcome.LOST if result.outcome is Outcome.BLOCKED else result.outcome


def _outside_address(delivery: Delivery) -> str:
    carrier = delivery.carrier
    is_open = bool(TOKEN.fullmatch(carrier.source_arn))
    is_read = carrier.mode in (Mode.POLL, Mode.STREAM)
    if is_read and not carrier.source and (is_open or service_of(carrier.source_arn) == "sqs"):
        return carrier.source_arn
    if delivery.why_untested:
        return ""  # It would not be played in any case.
    is_function = service_of(delivery.target_arn) == "lambda"
    if delivery.target is None and (is_function or TOKEN.fullmatch(delivery.target_arn)):
        return delivery.target_arn
    return ""


def _lacking(guess: Guess) -> str:
    if guess.stack is None:
        return f"the {guess.kind} is not given"
    kind = guess.kind if guess.kind.startswith("SSM") else guess.kind.lower().removeprefix("the ")
    if guess.kind == "Condition":
        return f"the condition {guess.name} depends on a value that only AWS has"
    return f"the {kind} {guess.name} has no value"


def _doubt(alternative: Alternative, place: Resource) -> Violation:
    guess = alternative.guess
    about = stored_as(f"{guess.kind} {guess.name}")
    if alternative.changes_default:
        message = (
            f"The parameter {guess.name} is {guess.taken} by default, "
            f"and what fails here fares better when {alternative.label}."
        )
        return unknown(place, message, about, "give-parameter", name=guess.name)
    taken = f", and is taken to be {guess.taken}" if guess.taken else ""
    lacking = _lacking(guess)
    message = f"{lacking[0].upper()}{lacking[1:]}{taken}. Results differ if {alternative.label}."
    advice = "give-stack" if guess.kind == "Condition" else _ADVICE.get(guess.kind, "give-value")
    return unknown(place, message, about, advice, name=guess.name)
