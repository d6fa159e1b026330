"""What every operation needs, and exclusive access to a node."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass
from typing import Any

from verifier.errors import WrongSiteError
from verifier.fleet.host_images import HostImages
from verifier.fleet.links import Links
from verifier.fleet.readers import Readers
from verifier.link.host import Host
from verifier.logs import logger
from verifier.metrics import Metrics
from verifier.settings import Settings
from verifier.store import nodes, signing_key
from verifier.store.database import Database
from verifier.store.locks import AdvisoryLocks
from verifier.store.models import NodeRow
from verifier.store.vault import Vault


@dataclass(frozen=True)
class Visit:
    """A node whose link is ours for the moment. `node` is its row as the visit began."""

    node: NodeRow
    host: Host
    interval: float
    database: Database
    vault: Vault
    metrics: Metrics


class Fleet:
    def __init__(self, database: Database, vault: Vault, settings: Settings) -> None:
        self.database = database
        self.vault = vault
        self.settings = settings
        self.metrics = Metrics()
        self.signer = database.transact(signing_key.signer, vault)
        self.locks = AdvisoryLocks(database.url) if database.is_shared else None
        self.links = Links(self.locks)
        self.readers = Readers()
        self.host_images = HostImages()
        self.is_stopping = False
        self.streams = 0  # of events
        self.searches: dict[str, asyncio.Task[None]] = {}  # in firmware, by node
        self._tasks: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self.locks:
            self.spawn(self.locks.keep_alive())
        try:
            yield
        finally:
            while self._tasks:
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks)
            self.links.close_idle(0)
            if self.locks:
                self.locks.close()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Work that nobody need wait for. It ends with the verifier; a failure is logged."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def interval_of(self, node: NodeRow) -> float:
        return node.interval or self.settings.interval

    def reaches(self, site: str | None) -> bool:
        """A verifier without replicas stands for every site."""
        return site is None or site in self.settings.sites or not self.database.is_shared

    @contextlib.asynccontextmanager
    async def visit(self, name: str, *, to_ask: bool = True) -> AsyncIterator[Visit]:
        """Wait for the node's link. Afterwards, note whether the node answered on it.

        Without `to_ask` this only keeps others away, which any replica can do.
        """
        seen = await self.database.read(nodes.get, name)
        while True:
            if to_ask and not seen.revoked_at and not self.reaches(seen.site):
                raise WrongSiteError(
                    "wrong-site",
                    f"'{name}' is at the site '{seen.site}', which this replica cannot reach; "
                    f"ask the one that runs with --site {seen.site}",
                )
            link = self.links.get(seen.link, seen.site)
            async with self.links.hold(link):
                node = await self.database.read(nodes.get, name)
                if (node.link, node.site) != (seen.link, seen.site):  # it moved while we waited
                    seen = node
                    continue
                host = Host(link.channel(node.link))
                try:
                    interval = self.interval_of(node)
                    yield Visit(node, host, interval, self.database, self.vault, self.metrics)
                finally:
                    if host.answered is not None:
                        contact = node.id, host.answered, host.silence
                        await self.database.run(nodes.note_contact, *contact)
                return

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("background work failed", exc_info=error)
