// Chooses among the frames that gdcli recorded. It computes nothing about the run.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const stepOf = (element) => Number(element.dataset.step);

function startPlayer(stage) {
  const frames = JSON.parse(stage.dataset.frames);
  const [moving, changing] = [all("[data-first]"), all("[data-texts]")];
  const [rows, workings] = [all("tr[data-step]"), all("h2[data-step]")];
  const [play, back, slider, forward, label, readout] = all(
    "#play, #back, #slider, #forward, #label, #readout",
  );
  const last = frames.length - 1;
  const pace = frames.length > 30 ? 250 : frames.length > 12 ? 600 : 1400; // milliseconds
  const isCurrent = (element) => stepOf(element) === frames[slider.value].step;
  let timer = null;

  function show(frame) {
    slider.value = frame;
    slider.setAttribute("aria-valuetext", frames[frame].label);
    label.textContent = frames[frame].label;
    readout.textContent = frames[frame].readout;
    for (const part of moving) {
      part.classList.toggle("absent", frame < part.dataset.first || frame > part.dataset.last);
    }
    for (const cell of changing) cell.textContent = JSON.parse(cell.dataset.texts)[frame];
    for (const part of [...rows, ...workings]) part.setAttribute("aria-current", isCurrent(part));
  }

  // Each scrolls its table's own box. scrollIntoView would move the page too.
  function centreRows() {
    for (const row of rows.filter(isCurrent)) {
      const box = row.closest(".table");
      box.scrollTop = row.offsetTop - box.clientHeight / 2;
    }
  }

  // Scroll the page to the step's working, or else to its row, where the player stays in view.
  function reveal() {
    centreRows();
    if (window.frameElement) return;
    const screen = stage.querySelector(".screen");
    const isAbove = getComputedStyle(screen).position === "sticky";
    document.documentElement.style.scrollPaddingTop = `${isAbove * screen.offsetHeight + 8}px`;
    const working = workings.find(isCurrent);
    const table = rows.find(isCurrent)?.closest(".table");
    (working ?? table)?.scrollIntoView({ block: working ? "start" : "nearest" });
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  function goTo(frame) {
    pause();
    show(Math.max(0, Math.min(frame, last)));
    reveal();
  }

  // Nothing scrolls, so that the row stays under the pointer.
  function goToRow(row) {
    const distances = frames.map(({ step }) => Math.abs(step - stepOf(row)));
    pause();
    show(distances.indexOf(Math.min(...distances)));
    if (!isCurrent(row)) label.textContent += `, the nearest picture to row ${stepOf(row)}`;
  }

  play.addEventListener("click", () => {
    if (timer) return pause();
    if (slider.valueAsNumber === last) show(0);
    play.textContent = "Pause";
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      reveal();
      if (slider.valueAsNumber === last) pause();
    }, pace);
  });
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  back.addEventListener("click", () => goTo(slider.valueAsNumber - 1));
  forward.addEventListener("click", () => goTo(slider.valueAsNumber + 1));
  for (const row of rows) row.addEventListener("click", () => goToRow(row));
  stage.querySelector(".controls").hidden = false;
  show(last);
  centreRows();
}

all(".stage.moves").forEach(startPlayer);

// Whatever is wider than its box is marked, and can be scrolled by keyboard.
function markWhatIsCut() {
  for (const box of all(".table, .formula, pre, dd, h1")) {
    const isTooWide = () => box.scrollWidth > box.clientWidth + 1;
    box.classList.remove("tight", "cut");
    box.classList.toggle("tight", isTooWide());
    box.classList.toggle("cut", isTooWide());
    if (isTooWide()) box.tabIndex = 0;
  }
}
markWhatIsCut();
window.addEventListener("resize", markWhatIsCut);

// In a notebook the page sits in a frame, which must be as tall as the page.
if (window.frameElement) {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => {
    window.frameElement.style.height = `${document.documentElement.offsetHeight}px`;
  }).observe(document.documentElement);
}
