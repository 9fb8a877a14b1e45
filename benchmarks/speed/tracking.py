"""The tracker on made-up 640x360 sequences whose truth is known, at three frame rates and under five conditions.

    python -m benchmarks.speed.tracking [--takes N]

Latency and afterlife are counted between frames' times. Jitter is a share of plain detection's, on still faces.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.tables import print_table
from pyfacescan import Detector, Tracker
from tests.rig import sequences
from tests.rig.sequences import Actor, Scene, Step, frame_times, play

FRAME_RATES = (5, 30, 60)
CONDITIONS = {
    "clean": Scene(noise=1.5),
    "heavy noise": Scene(noise=8),
    "flicker": Scene(noise=1.5, exposure=sequences.flicker),
    "exposure steps": Scene(noise=1.5, exposure=sequences.exposure_steps),
    "moving camera": Scene(noise=1.5, camera=sequences.swaying_camera),
}
TAKE_SECONDS, OCCLUSION_SECONDS, SETTLING_SECONDS = 2.4, 0.5, 0.4


def visitors(rng: np.random.Generator) -> list[Actor]:
    """Eight faces of 28 to 70 px, which each appear at once and vanish a second later."""
    return [
        Actor((x, y), 28 * 2.5 ** rng.random(), rng.integers(4).item(), appears=start, leaves=start + 1)
        for x in (110, 250, 390, 530)
        for y in (95, 265)
        for start in [rng.uniform(0.2, 1)]
    ]


def walkers(rng: np.random.Generator) -> list[Actor]:
    """Two whose paths cross halfway through, and two that are hidden for half a second, one of them as it walks."""
    speed, hidden = rng.uniform(70, 170), rng.uniform(0.5, 1.2)
    reach, covered = speed * TAKE_SECONDS / 2, (hidden, hidden + OCCLUSION_SECONDS)
    return [
        Actor((320 - reach, 95), rng.uniform(45, 65), 0, (speed, 0)),
        Actor((320 + reach, 95 + rng.uniform(-15, 15)), rng.uniform(45, 65), 1, (-speed, 0)),
        Actor((110, 270), rng.uniform(35, 65), 2, covered=covered),
        Actor((260, 270), rng.uniform(35, 65), 3, (speed * 0.6, 0), covered=covered),
    ]


def jitter_share(scene: Scene, fps: int, detector: Detector) -> float:
    sitters = [Actor((120 + 130 * number, 180), 32 + 12 * number, number) for number in range(4)]
    still, times = replace(scene, actors=sitters), frame_times(fps, SETTLING_SECONDS + 30 / fps)
    tracked, plain = (play(still, times, finder)[-30:] for finder in (Tracker(detector), detector))
    return float(np.mean([sequences.jitter(tracked, n) / sequences.jitter(plain, n) for n in range(len(sitters))]))


def measure(scene: Scene, fps: int, takes: int, detector: Detector) -> list[str]:
    latencies, afterlives, steps = [], [], list[Step]()
    crossing = occlusion = 0
    times = frame_times(fps, TAKE_SECONDS)
    for take in range(takes):
        rng = np.random.default_rng(take)
        visits, walks = (
            play(replace(scene, actors=cast(rng), backdrop=take), times, Tracker(detector))
            for cast in (visitors, walkers)
        )
        for actor in {actor for step in visits for actor in step.truth}:
            latencies.append(sequences.latency(visits, actor))
            afterlives.append(sequences.afterlife(visits, actor))
        crossing += sequences.id_switches(walks, 0) + sequences.id_switches(walks, 1)
        occlusion += sequences.id_switches(walks, 2) + sequences.id_switches(walks, 3)
        steps += visits[1:] + walks[1:]
    return [
        f"{1e3 * np.percentile(latencies, 95, method='nearest'):.0f}",
        f"{1e3 * max(afterlives):.0f}",
        "" if scene.camera is sequences.swaying_camera else f"{jitter_share(scene, fps, detector):.2f}",
        f"{crossing} in {takes}",
        f"{occlusion} in {2 * takes}",
        f"{sequences.recall(steps):.3f}",
        f"{np.mean([len(step.strays) for step in steps]):.3f}",
        *(f"{ms:.2f}" for ms in np.percentile([1e3 * step.seconds for step in steps], [50, 99])),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--takes", type=int, default=6, help="sequences of each kind for each row")
    takes, detector = parser.parse_args().takes, Detector(threads=1)
    print_table(
        "Condition | fps | Latency, 95%, ms | Longest afterlife, ms | Jitter | Id switches in crossings | In occlusions"
        " | Recall | Strays a frame | Median ms | 99% ms",
        (
            [name, fps, *measure(scene, fps, takes, detector)]
            for name, scene in CONDITIONS.items()
            for fps in FRAME_RATES
        ),
    )
    plain = play(Scene(walkers(np.random.default_rng(0)), noise=1.5), frame_times(30, TAKE_SECONDS), detector)
    print(f"Plain detection takes a median of {np.median([1e3 * step.seconds for step in plain]):.2f} ms a frame.")


if __name__ == "__main__":
    main()
