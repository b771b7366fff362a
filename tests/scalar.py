"""Each algorithm once more, for one game in plain Python, straight from its formula.

A learner is a generator: it yields its weights and is sent the round's losses.
"""

from itertools import combinations, count
from math import exp, inf, log, prod, sqrt
from statistics import median, median_low

from scipy.integrate import quad


def play(learner, losses):
    weights = [next(learner)]
    weights += [learner.send(list(row)) for row in losses[:-1]]
    return weights


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def add(a, b):
    return [x + y for x, y in zip(a, b, strict=True)]


def share(mass):
    return [m / sum(mass) for m in mass] if sum(mass) else [1 / len(mass)] * len(mass)


def leader_law(scores):
    """By inclusion and exclusion over subsets, which shares nothing with the quadrature."""
    a, n = [exp(min(scores) - c) for c in scores], len(scores)
    sets = [
        (B, (-1) ** (size - 1) / size * prod(a[j] for j in B))
        for size in range(1, n + 1)
        for B in combinations(range(n), size)
    ]
    return [sum(term for B, term in sets if i in B) for i in range(n)]


def fpl(k, rate, tuning, T, K=None):
    s, own, K = [0.0] * len(k), 0.0, K or max(k)
    for t in count(1):
        eta = {
            ("static", "general"): 1 / sqrt(T),
            ("static", "uniform"): sqrt(K / T),
            ("static", "expert"): sqrt(k[0] / T),
            ("time", "general"): 1 / sqrt(t),
            ("time", "uniform"): sqrt(K / (2 * t)),
            ("self-confident", "general"): 1 / sqrt(2 * (own + 1)),
            ("self-confident", "uniform"): sqrt(K / (2 * (own + 1))),
            ("best-loss", "general"): 1 / min(kj + sqrt(kj**2 + 2 * sj + 2) for kj, sj in zip(k, s, strict=True)),
            ("best-loss", "uniform"): sqrt(0.5) * min(1, sqrt(K / min(s)) if min(s) else 1),
        }[rate, tuning]
        w = leader_law([eta * si + ki for si, ki in zip(s, k, strict=True)])
        losses = yield w
        s, own = add(s, losses), own + dot(w, losses)


def hierarchy(k, rate, T):
    numbers = [max(1, -(-ki // 1)) for ki in k]
    classes = {K: [i for i, number in enumerate(numbers) if number == K] for K in sorted(set(numbers))}
    inner = [fpl([k[i] for i in members], rate, "uniform", T, K) for K, members in classes.items()]
    meta = fpl([0.5 + 2 * log(K) for K in classes], rate, "general", T)
    within, between = [next(learner) for learner in inner], next(meta)
    while True:
        w = [0.0] * len(k)
        for c, members in enumerate(classes.values()):
            for i, weight in zip(members, within[c], strict=True):
                w[i] = between[c] * weight
        losses = yield w
        parts = [[losses[i] for i in members] for members in classes.values()]
        between = meta.send(list(map(dot, within, parts)))
        within = [learner.send(part) for learner, part in zip(inner, parts, strict=True)]


def exponential(eta, s):
    return share([x <= min(s) + 1e-12 if eta == inf else exp(-eta * (x - min(s))) for x in s])


def hedge(n, rate, T):
    s, own = [0.0] * n, 0.0
    for t in count(1):
        period = 2 ** int(log(t, 2) + 1e-9)
        s = [0.0] * n if rate == "doubling" and t == period else s
        eta = {
            "static": sqrt(8 * log(n) / T),
            "time": 2 * sqrt(log(n) / t),
            "time-cbl": sqrt(8 * log(n) / t),
            "doubling": sqrt(8 * log(n) / period),
            "small-loss": log(1 + sqrt(2 * log(n) / T)),
            "self-confident": sqrt(log(n) / (own + 1)),
            "best-loss": -log(1 - min(0.25, sqrt(2 * log(n) / min(s)) if min(s) else 0.25)),
        }.get(rate, rate)
        w = exponential(eta, s)
        losses = yield w
        s, own = add(s, losses), own + dot(w, losses)


def flipflop(n, flips):
    """Without flips it is AdaHedge."""
    s, gaps, regime = [0.0] * n, {"flip": 0.0, "flop": 0.0}, "flip" if flips else "flop"

    def potential(x):
        return min(x) if eta == inf else min(x) - log(sum(exp(-eta * (xi - min(x))) for xi in x) / n) / eta

    while True:
        eta = log(n) / gaps["flop"] if regime == "flop" and gaps["flop"] else inf
        w = exponential(eta, s)
        losses = yield w
        gaps[regime] += max(0, dot(w, losses) - potential(add(s, losses)) + potential(s))
        s = add(s, losses)
        if flips and regime == "flip" and gaps["flip"] > 2.37 / 1.243 * gaps["flop"]:
            regime = "flop"
        elif flips and regime == "flop" and gaps["flop"] > 1.243 * gaps["flip"]:
            regime = "flip"


def by_regrets(n, mass):
    """A learner whose unnormalised weight for an expert is a function of the past regrets against it."""
    history = [[] for _ in range(n)]
    while True:
        w = share([mass(past, n) for past in history])
        losses = yield w
        for past, loss in zip(history, losses, strict=True):
            past.append(dot(w, losses) - loss)


def squint(g, n):
    return quad(lambda eta: exp(eta * sum(g) - eta**2 * dot(g, g)), 0, 0.5)[0]


def adanormalhedge(g, n):
    high, low = (exp(max(sum(g) + step, 0) ** 2 / (3 * (sum(map(abs, g)) + 1))) for step in (1, -1))
    return high - low


def ml_poly(g, n):
    return max(sum(g), 0) / (1 + dot(g, g))


def rates(g, n, fixed):
    return [fixed or min(0.5, sqrt(log(n) / (1 + dot(g[:t], g[:t])))) for t in range(len(g) + 1)]


def ml_prod(g, n, fixed=None):
    score, eta = 1 / n, rates(g, n, fixed)
    for t, regret in enumerate(g):
        score = (score * (1 + eta[t] * regret)) ** (eta[t + 1] / eta[t])
    return eta[-1] * score


def boa(g, n, fixed=None):
    eta = rates(g, n, fixed)
    return eta[-1] * exp(eta[-1] * sum(regret - eta[t] * regret**2 for t, regret in enumerate(g)))


def fixed_share(n, eta, a):
    w = [1 / n] * n
    while True:
        losses = yield w
        v = share([wi * exp(-eta * loss) for wi, loss in zip(w, losses, strict=True)])
        w = [(1 - a) * vi + a * (1 - vi) / (n - 1) for vi in v]


def guarded_ml_poly(rows, loss, slope=None, delay=0, set_aside=100):
    """The forecasts for rows of (outcome, advice), where advice is None while an expert sleeps."""
    n = len(rows[0][1])
    R, V, totals, B, S, gaps, issued = [0.0] * n, [0.0] * n, [0.0] * 3, 0.0, 0.0, 0.0, []
    history, aside, took_part = {}, set(), []

    def clipped(values, largest, stand_in):
        size, limit = max(map(abs, values)), 2 * (largest or stand_in)
        values = [v * limit / size for v in values] if 0 < limit < size else values
        return values, max(largest, *map(abs, values))

    def shares():
        return share([exp(-log(3) * (t - min(totals)) / (gaps + S)) if S else 1 for t in totals])

    for t, (_, advice) in enumerate(rows):
        awake = [i for i in range(n) if advice[i] is not None]
        awake = [i for i in awake if i not in aside] or awake
        took_part.append(awake)
        x = [advice[i] for i in awake]
        poly = dot(share([max(R[i], 0) / (B * B + V[i]) if B else 0 for i in awake]), x)
        issued.append([poly, sum(x) / len(x), median(x)])
        yield dot(shares(), issued[-1])
        if t < delay:
            continue
        (y, advice), three = rows[t - delay], issued[t - delay]
        for i, x in enumerate(advice):
            if x is not None:
                history.setdefault(i, []).append((x - y) ** 2)
        means = {i: sum(own) / len(own) for i, own in history.items()}
        limit, before = set_aside * median_low(means.values()), aside
        aside = {i for i in means if min(means[i], history[i][-1]) > limit}
        if (aside if (three[1] - y) ** 2 > limit else aside - before).intersection(took_part[t - delay]):
            continue
        advice = [x if i in took_part[t - delay] else None for i, x in enumerate(advice)]
        p, stand_in = three[0], 4 * median_low(loss(x, y) for x in advice if x is not None)
        regrets = [0 if x is None else slope(p, y) * (p - x) if slope else loss(p, y) - loss(x, y) for x in advice]
        regrets, B = clipped(regrets, B, stand_in)
        R, V = add(R, regrets), add(V, [g * g for g in regrets])
        losses = [loss(forecast, y) for forecast in three]
        if max(losses) > (1 + 1e-9) * min(losses):
            losses, spread = clipped([each - min(losses) for each in losses], S, stand_in)
            eta = log(3) / (gaps + S) if S else inf
            mix_loss = -log(dot(shares(), [exp(-eta * each) for each in losses])) / eta if S else 0
            gaps, S, totals = gaps + dot(shares(), losses) - mix_loss, spread, add(totals, losses)
