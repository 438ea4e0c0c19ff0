"""An asyncio shop front quotes prices to many clients over loopback, asking several suppliers for each.

Tasks, futures, timers and suspended coroutines of overlapping requests are alive at every
collection, and die soon after. A supplier that fails leaves a cycle through its exception's traceback.
"""

import asyncio
import json
import random
from collections import Counter, deque
from typing import Any

from support import Checksum, by_size, check, request, vocabulary

CLIENTS = 100
REQUESTS_PER_CLIENT = by_size(quick=60, full=280)
SUPPLIERS = 3
PRODUCTS = vocabulary(2_000)

type Message = dict[str, Any]


class OutOfStock(Exception):
    pass


class Supplier:
    def __init__(self, number: int) -> None:
        rng = random.Random(number)
        self.name = f"supplier-{number}"
        self.prices = {product: rng.randrange(100, 10_000) for product in PRODUCTS if rng.random() < 0.95}
        self.connections = asyncio.Semaphore(CLIENTS // 2)

    async def quote(self, basket: dict[str, int]) -> Message:
        async with self.connections:
            await asyncio.sleep(0)
            try:
                lines = [{"product": name, "cost": self.prices[name] * count} for name, count in basket.items()]
            except KeyError as error:
                raise OutOfStock(self.name) from error
        return {"supplier": self.name, "lines": lines}


class Shop:
    def __init__(self) -> None:
        self.suppliers = [Supplier(number) for number in range(SUPPLIERS)]
        self.counts: Counter[str] = Counter()

    async def best_offer(self, basket: dict[str, int]) -> Message:
        async with asyncio.timeout(600):
            quotes = (supplier.quote(basket) for supplier in self.suppliers)
            results = await asyncio.gather(*quotes, return_exceptions=True)
        offers = []
        for result in results:
            try:
                if isinstance(result, BaseException):
                    raise result
                offers.append(result | {"total": sum(line["cost"] for line in result["lines"])})
            except OutOfStock:
                self.counts["refusals"] += 1
        return min(offers, key=lambda offer: offer["total"], default={"total": 0})

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        recent: deque[Message] = deque(maxlen=20)
        while line := await reader.readline():
            with request():
                offer = await self.best_offer(json.loads(line))
                recent.append(offer)
                answer = {"offer": offer, "recent": sum(earlier["total"] for earlier in recent)}
                writer.write(json.dumps(answer).encode() + b"\n")
                await writer.drain()
            self.counts["requests"] += 1
        writer.close()
        await writer.wait_closed()


async def shop_around(number: int, port: int) -> Checksum:
    rng = random.Random(number)
    checksum = Checksum()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for _ in range(REQUESTS_PER_CLIENT):
        basket = {product: rng.randint(1, 5) for product in rng.choices(PRODUCTS, k=4)}
        writer.write(json.dumps(basket).encode() + b"\n")
        checksum.add(await reader.readline())
    writer.close()
    await writer.wait_closed()
    return checksum


async def main() -> None:
    shop = Shop()
    async with await asyncio.start_server(shop.serve, "127.0.0.1", 0, backlog=CLIENTS) as server:
        port = server.sockets[0].getsockname()[1]
        async with asyncio.TaskGroup() as group:
            clients = [group.create_task(shop_around(number, port)) for number in range(CLIENTS)]

    check(shop.counts["requests"] == CLIENTS * REQUESTS_PER_CLIENT, "a request went unanswered")
    checksum = Checksum()
    for client in clients:
        checksum.add(str(client.result()))
    print(f"{shop.counts['requests']} requests, {shop.counts['refusals']} refusals, checksum {checksum}")


if __name__ == "__main__":
    asyncio.run(main())
