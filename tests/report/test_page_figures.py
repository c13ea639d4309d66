import pytest

from offline_rl.tracking.report.page_figures import curves


@pytest.mark.parametrize("losses", [0, 4])
@pytest.mark.parametrize(
    ("start", "change"), [(-99_000, 0.01), (0, -900_000), (-0.1, -0.003), (0, -1e-9), (-512, -0.7), (3, 0)]
)
def test_the_labels_of_the_curves_stay_inside_the_figure_and_apart(start, change, losses):
    names = ["estimate", "return", *(f"conservative_penalty_{number}_loss" for number in range(losses))]
    points = [{"step": 4000 * n, "values": dict.fromkeys(names, start + change * n / 50)} for n in range(51)]
    figure = curves(points, {})
    figure.draw_without_rendering()
    boxes = [axes.get_tightbbox() for axes in figure.axes]
    assert len(boxes) == len(names)
    for box in boxes:
        assert figure.bbox.count_contains(box.corners()) == 4
        assert box.count_overlaps(boxes) == 1
