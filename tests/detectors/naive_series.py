"""The series score, as docs/series.md defines it, for complete rows of gauges at even steps.

Each view is worked out for the whole series in turn. Row t of any result uses rows before t alone,
apart from comparing them with row t.
"""

import numpy as np

FIRST = 16
WEIGHTS = np.array([1, 1.5, 0.5, 1, 0, 0, 0, 1.5, 1])
ALONE = np.array([2.35, 7, 3.2, 6, 5, 2.5, 2.5, 5, 7])
RESOLUTIONS = [1e-3] * 5 + [0.15] * 2 + [1e-3] * 2


def is_due(count):
    return count >= FIRST and count % np.clip(2 ** (count.bit_length() - 5), 8, 256) == 0


def median(values):
    return np.sort(values, axis=0)[len(values) // 2]


def running_mean(values):
    """The mean of the rows up to each."""
    counts = np.arange(1, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    return values.cumsum(0) / counts


def smooth(values, span=8, start=0.0):
    means = []
    for value in values:
        means.append(start := start + (value - start) / span)
    return np.array(means)


def before(values):
    """What was known after each row, as what is known before the next."""
    return np.concatenate([values[:1], values[:-1]])


def scales(x):
    """The centre, unit and spread of each field after each row."""
    sample, found = [], []
    centre, unit, spread = x[0], 0 * x[0], 0 * x[0]
    for t, row in enumerate(x):
        unit = np.where(unit > 0, unit, abs(row - centre))
        if t < 512:
            sample.append(row)
        elif (place := int(t * (5**0.5 - 1) / 2 % 1 * (t + 1))) < 512:
            sample[place] = row
        if is_due(t + 1):
            centre = median(sample)
            sizes = [np.sort(size[size > 0]) for size in abs(np.array(sample) - centre).T]
            sizes = [size.clip(0, 20 * size[(len(size) - 1) * 19 // 20]) for size in sizes]
            unit = np.sqrt([np.mean(size**2) for size in sizes])
            spread = unit * np.sqrt([len(size) / len(sample) for size in sizes])
        found.append((centre, np.maximum(unit, 1e-150), spread))
    return np.transpose(found, (1, 0, 2))


def forecast(x, units):
    """The expected values of one field, and its levels."""
    padded = np.r_[np.full(32, x[0]), x]
    levels = np.array([median(padded[(t - 1) // 4 * 4 + 1 :][:32]) for t in range(1, len(x))])
    levels = np.r_[x[0], levels]
    terms = np.array([padded[t + 24 : t + 33] for t in range(len(x))]) - levels[:, None]
    weighted = terms * (6 * units / np.maximum(abs(terms).max(1), 6 * units))[:, None]
    expected, coefficients = [], np.zeros(8)
    for t in range(len(x)):
        expected.append(levels[t] + terms[t, :8] @ coefficients)
        if is_due(t + 1):
            moments = weighted[: t + 1].T @ weighted[: t + 1]
            ridge = moments.diagonal()[:8].max() * (1e-4 + 1 / (t + 1)) * np.eye(8)
            coefficients = np.linalg.solve(moments[:8, :8] + ridge, moments[:8, 8])
    return np.array(expected), levels


def from_others(x, units):
    width = x.shape[1]
    mean, slopes, deviations, expected = x[0], np.zeros((width, width)), [], []
    for t, row in enumerate(x):
        expected.append(mean + (row - mean) @ slopes)
        deviations.append(np.clip(row - mean, -6 * units[t], 6 * units[t]))
        mean = mean + deviations[-1] / (t + 1)
        if is_due(t + 1):
            covariance = np.transpose(deviations) @ np.array(deviations) / (t + 1)
            scale = np.maximum(units[t] ** 2, covariance.diagonal())
            precision = np.linalg.inv(covariance + np.diag(scale * (0.15**2 + width / (t + 1))))
            slopes = np.eye(width) - precision / precision.diagonal()
    return np.array(expected)


def seasons(x, slots):
    """What one field is expected to be from earlier days, and from earlier weeks."""
    means = {slot: x[slots == slot].mean() for slot in set(slots[~np.isnan(slots)])}
    daily, weekly = np.full((2, len(x)), np.nan)
    for t, slot in enumerate(slots):
        days = [means[s] for s in slot - 96 * np.arange(1, 8) if s in means]
        weeks = [means[s] for s in slot - 672 * np.arange(1, 4) if s in means]
        if len(days) >= 2:
            medians = np.sort(days)[[(len(days) - 1) // 2, len(days) // 2]]
            daily[t] = min([*medians, *weeks], key=lambda mean, t=t: abs(mean - x[t]))
        if len(weeks) >= 2:
            weekly[t] = min(weeks, key=lambda mean, t=t: abs(mean - x[t]))
    return daily, weekly


def spread_of(errors, units, limit):
    """One field's clipped RMS error before each row, and how many errors that is of."""
    variance, count, found = 0.0, 0, []
    for error, unit in zip(errors, units, strict=True):
        found.append((variance**0.5, count))
        if not np.isnan(error):
            count += 1
            variance += (
                min(error**2, limit**2 * (variance + (0.15 * unit) ** 2), (12 * unit) ** 2)
                - variance
            ) / count
    return np.transpose(found)


def levels_and_dependence(x, levels, centres, units, spreads):
    """Whether a field has left its level, and how far rows depend on earlier ones."""
    anchor, room, away, last, moments = *np.zeros((4, x.shape[1])), np.zeros((3, x.shape[1]))
    mean, degree, has_left, degrees = x[0], 0.0, [], []
    for t, row in enumerate(x):
        distance = abs(levels[t] - anchor) / np.where(room > 0, room, np.inf)
        has_left.append((distance > np.where(away > 0, 4.5, 5.5)) & (away < 256))
        degrees.append(degree)
        z = np.clip((row - mean) / units[t], -2, 2)
        mean = mean + (distance < 3) * z * units[t] / (t + 1)
        moments += (distance < 3) * (np.array([z, z * z, z * last]) - moments) / (t + 1)
        last, variance = np.where(distance < 3, z, last), moments[1] - moments[0] ** 2
        correlation = (abs(moments[2] - moments[0] ** 2) / variance.clip(1e-12)).clip(0, 1)
        is_home = (abs(levels[t] - centres[t]) <= spreads[t]) & (
            abs(row - centres[t]) <= 3 * spreads[t]
        )
        is_home |= t <= 128
        anchor, away = np.where(is_home, centres[t], anchor), ~is_home * (away + has_left[-1])
        room = np.where(is_home, (spreads[t] + correlation * units[t]) * (t >= 128), room)
        if (t + 1) % 8 == 0:
            excess = variance @ (correlation - 2 / (t + 1) ** 0.5) / variance.sum()
            degree = np.clip(excess / 0.05, 0, 1)
    return np.any(has_left, axis=1), np.array(degrees)


def shape_distances(points, units, origin, span, memory, excluded):
    """From the stretch that ends at each point to the nearest that ends at an earlier one."""
    levels, squares, found = smooth(points[:, 0], span, origin), np.zeros(1), [np.nan]
    for t in range(1, len(points)):
        latest = (((points[:t] - points[t]) / units[t]) ** 2).sum(1).clip(0, 30)
        squares = np.r_[squares[0], squares][:t] * (1 - 1 / span) + latest / span
        offsets = ((levels[:t] - levels[t]) / units[t, 0]) ** 2 * (points.shape[1] == 1)
        tiles_back = (t - 1) // 16 - np.arange(t) // 16
        candidates = (squares - 0.8 * np.minimum(offsets, squares))[
            (tiles_back >= excluded) & (tiles_back < memory // 16)
        ]
        found.append(candidates.min() ** 0.5 if len(candidates) else np.nan)
    return np.array(found)


def high_of(peaks):
    return np.sort(peaks)[-1 - min(1 + int(0.11 * len(peaks)), len(peaks) // 3)]


def tail_of(centre, middle, high, blocks):
    tail = (high - middle) / (high - centre) if high > centre else 1
    return (blocks * tail + 8 * 0.27) / (blocks + 8)


def marks(signal, is_sharp=False):
    """The median, low, high and heaviness before each row; NaN until there are three blocks."""
    rows, found = np.flatnonzero(~np.isnan(signal)), np.full((len(signal), 4), np.nan)
    for n in range(3, len(rows) // 32 + 1):
        if n % min(1 + n // 32, 16):
            continue
        blocks = signal[rows[: 32 * n]].reshape(n, 32)
        peaks, centre = blocks.max(1), median(median(blocks.T))
        high, middle = max(high_of(peaks), high_of(peaks[-128:])), median(peaks)
        bulk = peaks[peaks < middle + 1.8 * (middle - centre)]
        are_few = 0 < n - len(bulk) <= 0.11 * n + n**0.5 / 4 + 1 and len(bulk) > n // 2
        if is_sharp and are_few and tail_of(centre, median(bulk), high_of(bulk), len(bulk)) < 0.35:
            high, middle = high_of(bulk), median(bulk)
        heaviness = np.clip(tail_of(centre, middle, high, n) / 0.3 - 1, 0, 1)
        high = max(high, middle + 3 * (middle - centre) / n)
        second = peaks[abs(np.arange(n) - peaks.argmax()) > 4].max(initial=-np.inf)
        high += heaviness * np.clip(
            (second - centre) / 10 - (high - centre), 0, 2 * (high - centre)
        )
        found[rows[32 * n - 1] + 1 :] = centre, (centre + middle) / 2, high, heaviness
    return found.T


def habits(signal, slots):
    """The peak that a signal has reached about now on most of the last seven days."""
    known = np.nan_to_num(signal, nan=-1e300)
    found = np.full(len(signal), -np.inf)
    for slot in set(slots[~np.isnan(slots)]):
        near = [known[abs(slots - slot + 96 * day) <= 5] for day in range(1, 8)]
        peaks = sorted(day.max() for day in near if len(day))
        if len(peaks) >= 3:
            found[slots == slot] = peaks[-max(3, len(peaks) // 2 + 1)]
    return found


def signals(x, slots):
    """Each signal, [signal, row], and the dependence."""
    count, width = x.shape
    centres, units, spreads = scales(x)
    unit = before(units)
    forecasts, levels = np.transpose(
        [forecast(x[:, f], units[:, f]) for f in range(width)], (1, 2, 0)
    )
    daily, weekly = np.transpose([seasons(x[:, f], slots) for f in range(width)], (1, 2, 0))
    errors = x - np.array([forecasts, from_others(x, units), daily, weekly])
    errors[:, :FIRST] = np.nan
    z, spikes = np.zeros(errors.shape), np.zeros(x.shape)
    for view, f in np.ndindex(4, width):
        spread, known = spread_of(errors[view, :, f], units[:, f], 30)
        floor = unit[:, f] * (0.15 if width > 1 else 1e-3)
        z[view, :, f] = np.nan_to_num(errors[view, :, f] / np.hypot(spread, floor)) * (known >= 8)
    for f in range(width):
        sizes = abs(errors[0, :, f])
        _, _, high, heaviness = marks(sizes)
        peak = high * (1 + 2 * heaviness * (width > 1))
        peak[: FIRST + 384] = 0
        floor = unit[:, f] * (0.5 if width > 1 else 1e-3)
        spikes[:, f] = sizes / np.max([floor, 2.8 * spread_of(sizes, units[:, f], 4)[0], peak], 0)
    has_left, dependence = levels_and_dependence(x, levels, centres, units, spreads)
    short, long = np.full((2, count), np.nan)
    origin, ends = centres[FIRST - 1, 0], np.arange(FIRST + 3, count, 4)
    short[FIRST:] = shape_distances(
        x[FIRST:], unit[FIRST:], origin, 12, 2048 if width > 1 else 20_480, 5
    )
    means = np.array([x[end - 3 : end + 1].mean(0) for end in ends])
    long[FIRST + 3 :] = shape_distances(means, unit[ends], origin, 8, 5120, 3).repeat(4)[
        : count - FIRST - 3
    ]
    found = np.array(
        [
            spikes.max(1),
            np.sqrt(smooth(z[0] ** 2).mean(1)),
            np.sqrt(smooth(z[1] ** 2).max(1)),
            np.sqrt((smooth(z[2]) ** 2).mean(1)) + 0 * daily[:, 0],
            abs(smooth(z[3])).max(1) + 0 * weekly[:, 0],
            has_left,
            np.zeros(count),  # no field is stuck
            short,
            long,
        ]
    )
    found[:, :FIRST] = np.nan
    return found, dependence


def series_scores(x, step=None):
    slots = np.arange(len(x)) * step // 900.0 if step else np.full(len(x), np.nan)
    values, dependence = signals(x, slots)
    is_sole = x.shape[1] == 1
    agreed = [[1.35, 2.3], [1.1, 1.4]][(step or 0) >= 290][is_sole]
    excess, alone = np.zeros((2, *values.shape))
    for signal, value in enumerate(values):
        centre, low, high, heaviness = marks(value, is_sharp=signal == 0)
        habit = (habits(value, slots) - low) / min(0.85 * agreed, 1.4)
        scale = np.where(value < low, low - centre, np.maximum(high - low, habit))
        raw = (value - low) / scale.clip(RESOLUTIONS[signal])
        excess[signal] = (raw + np.hypot(raw, 0.2)) / 2
        if signal == 0:
            is_job = np.minimum(value, habits(value, slots)) - low > 3 * (high - low)
            after_job = np.convolve(is_job, np.ones(80))[: len(x)] > 0
        if signal in (3, 4, 7, 8):
            excess[signal, after_job] = excess[signal, after_job].clip(max=1)
        needed = ALONE[1 if signal == 2 and is_sole else signal] * (1 + 0.4 * heaviness)
        alone[signal] = excess[signal] / needed * (1 - dependence / 4) * (value > 0)
    weights = WEIGHTS[:, None] * ~np.isnan(excess)
    mean = np.nansum(weights * excess**2 / (1 + excess / 6), 0) / weights.sum(0).clip(1e-9)
    consensus = (mean / 12 + np.sqrt((mean / 12) ** 2 + mean)) / agreed
    strength = np.maximum(consensus * dependence, np.nan_to_num(alone).max(0)) ** 2
    return strength / (1 + strength) * (np.arange(len(x)) >= 128)
