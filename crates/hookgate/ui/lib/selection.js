/**
 * Runs `redraw`, and then selects the same text again, so that a page can update itself while someone
 * copies from it.
 * @param {Element} element @param {() => void} redraw
 */
export function keepingSelection(element, redraw) {
  const selection = getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0).cloneRange() : null;
  const text = range && element.contains(range.commonAncestorContainer) && range.toString();
  if (!text) return redraw();
  range.setEnd(range.startContainer, range.startOffset);
  range.setStart(element, 0);
  const earlierCopies = range.toString().split(text).length - 1;
  redraw();
  const pieces = (element.textContent ?? "").split(text);
  if (pieces.length <= earlierCopies + 1) return;
  const start = pieces.slice(0, earlierCopies + 1).join(text).length;
  // The start goes with the first character. At the end of the text before it, it could add a line break.
  const [first, offset] = pointAt(element, start + 1);
  selection?.setBaseAndExtent(first, offset - 1, ...pointAt(element, start + text.length));
}

/** The text node and the offset in it that lie `offset` characters into an element. @param {Element} element @param {number} offset @returns {[Node, number]} */
function pointAt(element, offset) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode()); offset -= node.nodeValue?.length ?? 0) {
    if (offset <= (node.nodeValue?.length ?? 0)) return [node, offset];
  }
  return [element, 0];
}
