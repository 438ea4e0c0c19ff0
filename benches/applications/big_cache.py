"""A cache of user profiles fills a gigabyte, at the full size, and then serves lookups and replacements.

Millions of small objects stay alive, so each full collection is a long pause that finds little.
Replacements store young objects all over one huge old table, and leave acyclic garbage scattered in the old space.
"""

import json
import random
from dataclasses import dataclass

from support import Checksum, by_size, check, request, vocabulary

PROFILES, REQUESTS = by_size(quick=(100_000, 10_000), full=(900_000, 30_000))
KEYS_PER_REQUEST = 8
WORDS = vocabulary(1_000)
AVATARS = random.Random(0).randbytes(4_096)


@dataclass(slots=True)
class Order:
    number: int
    product: str
    cents: int


class Profile:
    def __init__(self, user: int, version: int) -> None:
        seed = user * 31 + version
        name = WORDS[seed % len(WORDS)]
        self.user = user
        self.version = version
        self.fields = {"name": f"{name} {user}", "email": f"{name}.{user}@example.org", "city": WORDS[user % 97]}
        self.orders = [Order(seed + i, WORDS[(seed + i) % len(WORDS)], seed % 9_973) for i in range(1 + seed % 5)]
        start = seed % 2_048
        self.avatar = AVATARS[start : start + 300 + seed % 512]

    def summary(self) -> dict[str, object]:
        spent = sum(order.cents for order in self.orders)
        return {**self.fields, "version": self.version, "spent": spent, "avatar": self.avatar[:8].hex()}


def main() -> None:
    cache = {f"user:{user}": Profile(user, 0) for user in range(PROFILES)}

    rng = random.Random(1)
    checksum = Checksum()
    lookups = replacements = 0
    for _ in range(REQUESTS):
        keys = [f"user:{rng.randrange(PROFILES)}" for _ in range(KEYS_PER_REQUEST)]
        is_write = rng.random() < 0.4
        with request():
            if is_write:
                for key in keys:
                    stale = cache[key]
                    cache[key] = Profile(stale.user, stale.version + 1)
                replacements += len(keys)
            else:
                checksum.add(json.dumps({key: cache[key].summary() for key in keys}))
                lookups += len(keys)

    check(sum(profile.version for profile in cache.values()) == replacements, "a replacement was lost")
    print(f"{len(cache)} profiles, {lookups} lookups, {replacements} replacements, checksum {checksum}")


if __name__ == "__main__":
    main()
