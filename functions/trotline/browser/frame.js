// A screenshot with its secrets blacked out and a caption above it, as WebP in base64.
async function (shot, boxes, caption, doing, width, height, bar, mostBytes) {
  const canvas = Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", "canvas"), { width, height });
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  pen.drawImage(await createImageBitmap(new Blob([Uint8Array.from(atob(shot), (c) => c.charCodeAt(0))])), 0, bar);
  for (const [x, y, w, h] of boxes) pen.fillRect(x - 4, y + bar - 4, w + 8, h + 8);
  pen.fillStyle = "#16232e";
  pen.fillRect(0, 0, width, bar);
  pen.font = "18px sans-serif";
  pen.textBaseline = "middle";
  const write = (text, maxWidth, x, align, colour) => {
    for (text = text.slice(0, 200); pen.measureText(text).width > maxWidth; ) text = text.slice(0, -2) + "…";
    Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(text, x, bar / 2);
    return pen.measureText(text).width;
  };
  const taken = write(doing, width / 2.5, width - 16, "right", "#8fd3c7");
  write(caption, width - taken - 56, 16, "left", "#ffffff");
  for (const quality of [0.7, 0.4, 0.1, 0]) {
    const frame = canvas.toDataURL("image/webp", quality).split(",")[1];
    if ((frame.length * 3) / 4 <= mostBytes) return frame;
  }
}
