"""A check that the attention maps of the preview's page and of the report share."""

_SCROLL_AND_LOOK = """box => {
  box.scrollIntoView();
  box.scrollTo(box.scrollWidth, box.scrollHeight);
  const look = (scope, scrolled) => {
    const label = [...box.querySelectorAll(`th[scope=${scope}]`)].at(-1);
    const { x, y, width, height } = label.getBoundingClientRect();
    const isOnTop = label.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    return !scrolled ? "not scrolled" : isOnTop ? "in view" : "out of view";
  };
  return { column: look("col", box.scrollTop), row: look("row", box.scrollLeft) };
}"""


def labels_after_scrolling(box):
    """Scrolls a map's `box` to its last cell, and says whether that cell's labels can be seen."""
    return box.evaluate(_SCROLL_AND_LOOK)
