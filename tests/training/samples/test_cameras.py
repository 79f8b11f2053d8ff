import numpy as np

from punnet.training.samples.cameras import cross_with_stems, from_another_camera


def test_a_fruit_stays_in_sight_through_other_cameras_and_behind_stems():
    random, scene = np.random.default_rng(0), np.full((96, 96, 3), 40, np.uint8)
    scene[32:64, 32:64] = 220
    changed, hidden = 0, []
    for _ in range(60):
        seen, crossed = from_another_camera(scene, random), scene.copy()
        assert seen[36:60, 36:60].mean() > seen[:24].mean() + 80
        changed += not np.array_equal(seen, scene)
        cross_with_stems(crossed, np.array([[32.0, 32, 64, 64]]), random)
        hidden.append((crossed[32:64, 32:64] == 40).mean())
    assert 20 < changed < 45  # 1 − 0.7 × 0.65 of them, or 33
    assert (np.median(hidden), 0.1 < max(hidden) < 0.5) == (0, True)
