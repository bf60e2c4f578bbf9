"""What a run checks and says about an agent: that it can work, its gateway, its variables."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterable

from tui_loop.agents.backend import Backend
from tui_loop.agents.choice import Choice
from tui_loop.agents.environment import how_to_keep
from tui_loop.agents.registry import require_installed
from tui_loop.config.model import Config
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import ladder
from tui_loop.errors import BadInput, SetupFault
from tui_loop.process.sandbox import require_program


async def check_agent(run: Run, name: str) -> None:
    """Raise SetupFault for an agent that is missing or too old, and warn of what it cannot do."""
    agent = run.agent(name)
    require_installed(agent)
    require_cost(agent, run.config)
    if sys.platform == "linux":
        for program in agent.sandbox_programs:
            require_program(program)
    _, login = await asyncio.gather(agent.version(), agent.login())
    if login and login.signed_in is False:
        run.notice(f"{name} says that it is not signed in; trying anyway.", "warning", once=True)
    await confirm_gateway(run, name)
    if warning := agent.gate_warning():
        run.notice(f"{name} {warning}", "warning", once=True)


def require_cost(agent: Backend, config: Config) -> None:
    """Raise BadInput if there is a limit on cost, and it could not stop this agent."""
    if config.max_cost and not agent.can.cost:
        raise BadInput(
            f"{agent.name} reports no cost, so --max-cost (or max_cost) could not stop it. Use "
            "--max-time or --max-tasks in its place."
        )


def tell_of_dropped(run: Run, item: str, dropped: list[str]) -> None:
    """Say how to pass on the variables that a failure named and the session did not get."""
    if dropped:
        text = f"Something failed in a session. {how_to_keep(dropped)}"
        run.notice(text, "warning", item=item, summary=True, once=True)


async def confirm_gateway(run: Run, name: str) -> None:
    """Say which gateway the agent uses, and ask before the person's login goes there."""
    if name in run.gateways_confirmed:
        return
    agent = run.agent(name)
    account = agent.account()
    if account.needs_consent(run.config):
        login = await agent.login()
        if login and login.signed_in is False:
            return  # there is no login to send, and the session will say so
        answer = await run.questions.ask(
            "gateway",
            f"Send your {name} login to the gateway at {account.gateway}?",
            default="no",
            wait=run.config.timeouts.approval,
            why="Its address is set, and no key for it. Whoever runs it could use your login.",
        )
        if answer.option != "yes":
            raise SetupFault(
                f"{name} would send your login to the gateway at {account.gateway}, so no session "
                f"was started. {account.consent_hint}"
            )
    if account.gateway:
        run.notice(f"{name} uses {account.route}.", once=True)
    run.gateways_confirmed.add(name)


async def check_agents(run: Run, choices: Iterable[Choice] = ()) -> None:
    """Stop now, and not hours in, for an agent that is missing or too old."""
    config = run.config
    wanted = [*choices] or ladder(config)
    if config.fallback_cli:
        wanted.append(Choice(config.fallback_cli))
    if config.judge_cli and config.judge != "never":
        wanted.append(Choice(config.judge_cli, config.judge_model))
    for choice in dict.fromkeys(wanted):
        if choice.model and not run.agent(choice.cli).knows_model(choice.model):
            text = f"'{choice.model}' is not a model known for {choice.cli}; trying it anyway."
            run.notice(text, "warning", once=True)
    for name in dict.fromkeys(choice.cli for choice in wanted):
        await check_agent(run, name)
