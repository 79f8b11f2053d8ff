from punnet.decision.copies.clues import name_order


def test_frames_sort_together_whichever_folders_they_were_dealt_to():
    names = ["valid/Walk_9.jpg", "train/walk_10_jpg.rf.5a.jpg", "test/walk_11.png", "a/yard_1.jpg"]
    assert sorted(names, key=name_order) == names != sorted(names)
