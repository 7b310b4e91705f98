"""Grouping accuracy of the learned templates, beside Drain3's.

    python -m replay.templates FOLDER

FOLDER holds Loghub's labelled sets as `NAME.csv.gz`, with the columns `message` and `template`.
"""

import csv
import gzip
import random
import string
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from streamlof.features.parameters import masked, split
from streamlof.features.templates import Templates

SSH = [
    "Invalid user {user} from {address}",
    "input_userauth_request: invalid user {user} [preauth]",
    "Failed password for invalid user {user} from {address} port {number} ssh2",
    "Failed password for {user} from {address} port {number} ssh2",
    "Accepted password for {user} from {address} port {number} ssh2",
    "pam_unix(sshd:session): session opened for user {user} by (uid=0)",
    "pam_unix(sshd:session): session closed for user {user}",
    "Connection closed by {address} [preauth]",
]
SHOP = [
    "{user} logged in",
    "{user} logged out",
    "user {user} sent a message to {other}",
    "order {number} placed by {user}",
    "order {number} cancelled by {user}",
    "password reset requested for {user}",
]
CHINESE = [
    "用户{name}登录成功",
    "用户{name}登录失败",
    "订单{number}已由{name}支付",
    "请求耗时{number}毫秒",
]


def generated(wordings: list[str], count: int = 2000, seed: int = 0) -> list[tuple[str, str]]:
    """Messages that hold the names of 200 users, each with its wording."""
    rng = random.Random(seed)
    users = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in range(200)]
    given = "伟芳娜敏静丽强磊军洋勇艳杰娟涛明"
    pairs = []
    for wording in rng.choices(wordings, k=count):
        message = wording.format(
            user=rng.choice(users),
            other=rng.choice(users),
            name=rng.choice("王李张刘陈杨黄赵") + "".join(rng.choices(given, k=rng.randint(1, 2))),
            address=f"198.51.100.{rng.randrange(256)}",
            number=rng.randrange(1024, 65536),
        )
        pairs.append((message, wording))
    return pairs


def ours(messages: list[str]) -> list[str]:
    """Each message's template as it arrives, or the one that has since replaced that."""
    templates, groups, successors = Templates(), [], {}
    for message in messages:
        match = templates.match(masked(split(message)))
        successors |= {old: match.template for old in match.replaces if old != match.template}
        groups.append(match.template)
    while not successors.keys().isdisjoint(groups):
        groups = [successors.get(group, group) for group in groups]
    return groups


def drain(messages: list[str], mask: bool) -> list[int]:
    from drain3.drain import Drain

    tree = Drain()
    return [
        tree.add_log_message(masked(split(message)) if mask else message)[0].cluster_id
        for message in messages
    ]


def accuracy(groups: list, truth: list) -> float:
    """The share of messages whose group has exactly the members of their true group."""
    found, true = defaultdict(list), defaultdict(list)
    for position, (group, label) in enumerate(zip(groups, truth, strict=True)):
        found[group].append(position)
        true[label].append(position)
    return sum(len(own) for own in found.values() if own == true[truth[own[0]]]) / len(truth)


def main(folder: str) -> None:
    labelled = {}
    for path in sorted(Path(folder).glob("*.csv.gz")):
        with gzip.open(path, "rt", newline="") as file:
            rows = [(row["message"], row["template"]) for row in csv.DictReader(file)]
        labelled[path.name.removesuffix(".csv.gz")] = rows
    named = {"SSH": generated(SSH), "Shop": generated(SHOP), "Chinese": generated(CHINESE)}
    print("| Set | streamlof | Drain3 | Drain3 with our masking |\n|---|--:|--:|--:|")
    for sets in (labelled, named):
        figures = {}
        for name, rows in sets.items():
            messages, truth = map(list, zip(*rows, strict=True))
            groupings = ours(messages), drain(messages, False), drain(messages, True)
            figures[name] = [accuracy(groups, truth) for groups in groupings]
        figures["Mean"] = list(map(mean, zip(*figures.values(), strict=True)))
        for name, row in figures.items():
            print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in row) + " |")


if __name__ == "__main__":
    main(sys.argv[1])
