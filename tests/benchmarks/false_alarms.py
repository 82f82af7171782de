"""How often the paired bootstrap tells two equal systems apart at p < 0.05, on simulated data.

Each file's value is noise with a deviation of 1. A system may also suit some voices or lines better than the
other does, though neither is better overall.
"""

import numpy as np

from besttake.metrics.paired import paired_difference


def alarm_rate(voices, lines, voice_sd, line_sd, trials, effect=0.0, as_errors=False):
    """With `as_errors`, the values are log rates of errors, in lines of unlike lengths."""
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(trials):
        chars, systems = rng.integers(20, 150, lines), []
        for shift in (effect, 0):
            values = shift + rng.normal(size=(voices, lines))
            values += rng.normal(0, voice_sd, (voices, 1)) + rng.normal(0, line_sd, lines)
            parts, wholes = values, np.ones(lines)
            if as_errors:
                parts, wholes = rng.poisson(0.005 * np.exp(values) * chars), chars
            systems.append({(str(v), n): (part, wholes[n]) for (v, n), part in np.ndenumerate(parts)})
        alarms += paired_difference(*systems).is_significant
    return alarms / trials


if __name__ == "__main__":
    print("| Voices × lines | Noise alone | Lines differ | Voices differ | Both | Both, as error counts |")
    for size in ((1, 30), (2, 30), (4, 30), (12, 30)):
        cases = ((0, 0, False), (0, 1, False), (0.5, 0, False), (0.5, 1, False), (0.5, 1, True))
        rates = [
            alarm_rate(*size, voice_sd * (size[0] > 1), line_sd, 500, as_errors=as_errors)
            for voice_sd, line_sd, as_errors in cases
        ]
        print(f"| {size[0]} × {size[1]} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)
