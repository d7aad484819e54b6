// Chooses among the frames that gdcli recorded. It computes nothing about the run.
"use strict";

function startPlayer(stage) {
  const frames = JSON.parse(stage.dataset.frames);
  const moving = stage.querySelectorAll("[data-first]");
  const rows = document.querySelectorAll("tr[data-step]");
  const [play, back, slider, forward, label] = ["play", "back", "slider", "forward", "label"].map(
    (id) => document.getElementById(id),
  );
  const last = frames.length - 1;
  const pace = frames.length > 30 ? 250 : frames.length > 12 ? 600 : 1400; // milliseconds
  let timer = null;

  function show(frame) {
    slider.value = frame;
    slider.setAttribute("aria-valuetext", frames[frame].label);
    label.textContent = frames[frame].label;
    for (const part of moving) {
      part.classList.toggle("absent", frame < part.dataset.first || frame > part.dataset.last);
    }
    for (const row of rows) {
      const isCurrent = Number(row.dataset.step) === frames[frame].step;
      row.setAttribute("aria-current", isCurrent);
      if (isCurrent) centre(row);
    }
  }

  // Scrolls the table's own box. scrollIntoView would move the page from under the slider.
  function centre(row) {
    const box = row.closest(".table");
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }

  // Beside the report the slider stays in view, so the page can scroll to the table.
  function reveal() {
    if (getComputedStyle(stage).position !== "sticky") return;
    rows[0]?.closest(".table").scrollIntoView({ block: "nearest" });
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

  play.addEventListener("click", () => {
    if (timer) return pause();
    if (slider.valueAsNumber === last) show(0);
    play.textContent = "Pause";
    reveal();
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      if (slider.valueAsNumber === last) pause();
    }, pace);
  });
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  back.addEventListener("click", () => goTo(slider.valueAsNumber - 1));
  forward.addEventListener("click", () => goTo(slider.valueAsNumber + 1));
  for (const row of rows) {
    const frame = frames.findIndex(({ step }) => step === Number(row.dataset.step));
    if (frame < 0) continue;
    row.classList.add("stop");
    row.addEventListener("click", () => goTo(frame));
  }
  stage.querySelector(".controls").hidden = last === 0;
  show(last);
}

document.querySelectorAll(".stage").forEach(startPlayer);

// In a notebook the page sits in a frame, which must be as tall as the page.
if (window.frameElement) {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => {
    window.frameElement.style.height = `${document.documentElement.offsetHeight}px`;
  }).observe(document.documentElement);
}
