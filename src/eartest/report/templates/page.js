"use strict";
// A phone shows no scroll bar, so a table that is wider than the page says so.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("overflows", target.scrollWidth > target.clientWidth + 1);
});
document.querySelectorAll(".scroll").forEach((box) => widths.observe(box));
document.querySelector("nav details").open = innerWidth > 720;
