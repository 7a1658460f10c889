"""Takes rounds in a browser: one load of a page each."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure.samplers import server, versions, workplace
from patchcost.measure.samplers.sampler import Bench, Sampler, SkippedError, one_sample
from patchcost.model import facts
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Measurement
from patchcost.model.variant import Variant
from patchcost.workloads.suites.browser import BrowserWorkload, Page

if TYPE_CHECKING:
    from patchcost.measure.samplers.pages import Answer, Site

_START_SECONDS = 60
_WATCH_SECONDS = 1.0
_PROFILE_MB = 200
# Without these variables, a browser touches nothing of the user's own desktop.
_UNSET = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_*", "DBUS_*")


class Session(NamedTuple):
    """A running browser, which is suspended unless it has a job."""

    browser: server.Server
    site: "Site"

    def ask(self, test: str, limit_seconds: float, iterations: int | None = None) -> "Answer":
        deadline = time.monotonic() + limit_seconds
        self.browser.resume()
        try:
            self.site.offer(test=test, iterations=iterations)
            while not (answer := self.site.await_answer(_WATCH_SECONDS)):
                self.browser.check()
                if time.monotonic() > deadline:
                    raise self.browser.failure(
                        f"gave no result in {limit_seconds:g} s{self._missing()}"
                    )
        finally:
            self.browser.pause()
        if answer.error or answer.value is None:
            cause = answer.error.rstrip(".") or "It gave no number"
            raise SkippedError(f"The page failed in {self.browser.name}: {cause}{self._missing()}.")
        return answer

    def _missing(self) -> str:
        return f" (its folder lacks {self.site.missing[-1]})" if self.site.missing else ""


@contextmanager
def sampler(workload: BrowserWorkload, variant: Variant, bench: Bench) -> Iterator[Sampler]:
    """Our own tests share one browser. An outside benchmark gets a new one for each round."""
    with ExitStack() as stack:
        key = (Session, workload.browser)
        if key not in bench.shared:
            try:
                bench.shared[key] = stack.enter_context(_session(workload, Page(), variant, bench))
                _read_isolation(bench.shared[key], workload, variant, bench)
            except SkippedError as reason:
                bench.shared[key] = reason  # The browser's other tests are then skipped at once.
        if isinstance(shared := bench.shared[key], SkippedError):
            raise shared
        if not workload.page.folder:
            server.warn_of_one_start(bench)

        def sample(_round: int) -> list[Measurement]:
            with ExitStack() as round_stack:
                session = shared
                if workload.page.folder:
                    opening = _session(workload, workload.page, variant, bench)
                    session = round_stack.enter_context(opening)
                answer = session.ask(workload.test, workload.limit_seconds, workload.iterations)
            return [_measurement(workload, answer, bench)]

        yield sample


def _measurement(workload: BrowserWorkload, answer: "Answer", bench: Bench) -> Measurement:
    if not answer.value or answer.value < 0:
        raise SkippedError(
            f"The page gave {answer.value} in {workload.browser}, which is no result."
        )
    parameters = workload.parameters
    if answer.left_out:
        # A benchmark with missing parts must never be compared with the whole benchmark.
        parameters = {**parameters, "missing": len(answer.left_out)}
        warning = (
            f"{workload.test} ran without {', '.join(sorted(answer.left_out))}, whose files are "
            f"missing from {workload.page.folder}. Its score is not that of the whole benchmark."
        )
        bench.warn(
            DoubtKind.INCOMPLETE, warning, " ".join([workload.test, *sorted(answer.left_out)])
        )
    page = workload.page
    score = one_sample(workload, page.metric, answer.value, page.unit, page.better)
    return replace(score, parameters=parameters, drift="browser")


def _read_isolation(
    session: Session, workload: BrowserWorkload, variant: Variant, bench: Bench
) -> None:
    """Sees whether another site really gets a process of its own, whatever was asked for."""
    state = "on" if session.ask("isolation", _START_SECONDS).value else "off"
    name, asked = workload.browser, variant.site_isolation
    bench.facts[facts.SITE_ISOLATION + name] = state
    if asked and asked != state:
        raise PatchcostError(
            f"{name} ignores {variant.name}: site isolation is still {state}. A policy, or the "
            "script that starts it, may decide that. Leave this browser out with --browser."
        )
    for other in bench.variants:
        if other.site_isolation == state and variant == replace(
            other, name=variant.name, site_isolation=""
        ):
            opposite = "off" if state == "on" else "on"
            raise PatchcostError(
                f"Site isolation is {state} in {name} already, so {other.name} changes nothing. "
                f"Set site-isolation={opposite} against it."
            )


@contextmanager
def _session(
    workload: BrowserWorkload, page: Page, variant: Variant, bench: Bench
) -> Iterator[Session]:
    workplace.check_space(bench.scratch, _PROFILE_MB)
    fact = facts.TOOL + workload.browser
    # Chromium's sandbox refuses root, and needs namespaces that a container may deny.
    sandbox = workload.browser != "chromium" or not host.is_root()
    with ExitStack() as stack:
        try:
            session = stack.enter_context(_started(workload, page, variant, bench, sandbox))
        except server.ServerFailedError as failure:
            if (
                workload.browser != "chromium"
                or not sandbox
                or "sandbox" not in failure.log.lower()
            ):
                raise
            sandbox = False
            session = stack.enter_context(_started(workload, page, variant, bench, sandbox))
        if fact not in bench.facts:
            assert workload.program
            version = _version(workload.program, bench.scratch)
            bench.facts[fact] = version + ("" if sandbox else ", no sandbox")
        yield session


def _version(program: Path, scratch: Path) -> str:
    # On Windows, Chrome would open a window for --version.
    if (version := host.recorded_version(program)) is None:
        # Even for this, a browser's start script may tidy up the user's own profile.
        homeless = Variant(name="version", environment={"HOME": str(scratch)})
        version = versions.version([str(program), "--version"], scratch, homeless)
    return (f"{program.stem} " if host.CHROMIUM_MAY_BE_EDGE else "") + (version or "unknown")


@contextmanager
def _started(
    workload: BrowserWorkload, page: Page, variant: Variant, bench: Bench, sandbox: bool
) -> Iterator[Session]:
    from patchcost.measure.samplers import launches, pages

    with ExitStack() as stack:
        home = workplace.private_folder(stack, bench)
        (profile := home / "profile").mkdir()
        site = stack.enter_context(pages.served(page))
        launch = (
            launches.chromium(profile, site.port, variant.site_isolation, sandbox)
            if workload.browser == "chromium"
            else launches.firefox(profile, site.port, variant.site_isolation)
        )
        temporary = str(workplace.socket_folder(stack, home))
        private = {"HOME": str(home)} | dict.fromkeys(host.TEMPORARY_VARIABLES, temporary)
        confined = replace(
            variant,
            prefix=workplace.anchored(variant.prefix),
            environment=private | launch.environment | variant.environment,
        )
        argv = [str(workload.program), *launch.arguments, site.url]
        browser = stack.enter_context(
            server.serving(
                workload.browser, argv, confined, records=home, folder=home, unset=_UNSET
            )
        )
        browser.wait_until(lambda: site.visited, _START_SECONDS)
        yield Session(browser, site)
