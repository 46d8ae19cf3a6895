for (const slider of document.querySelectorAll("input.brightness")) {
  const apply = () => slider.closest(".brightens").style.setProperty("--brightness", slider.value);
  slider.addEventListener("input", apply);
  apply();
}

// Keeps each video's captions and timeline in step with it.
for (const player of document.querySelectorAll(".player[data-replay]")) {
  const { captions, frame_ticks, frames_per_second } = JSON.parse(player.dataset.replay);
  const video = player.querySelector("video");
  const slider = player.querySelector("input.position");
  const steps = Number(player.dataset.steps);
  const frameOf = tick => Math.ceil(tick / frame_ticks);
  // The slider counts frames, so that each key press moves the picture.
  slider.max = frameOf(steps);

  const show = () => {
    const frame = Math.floor(video.currentTime * frames_per_second);
    const tick = Math.min(frame * frame_ticks, steps);
    slider.value = frame;
    slider.setAttribute("aria-valuetext", `tick ${tick}`);
    player.querySelector(".tick").textContent = tick.toLocaleString("en");
    for (const field of player.querySelectorAll("[data-label]"))
      field.textContent = captions[field.dataset.label].findLast(([from]) => from <= frame)?.[1] || "-";
    for (const button of player.querySelectorAll("button"))
      button.classList.toggle("reached", Number(button.dataset.tick) <= tick);
  };
  const follow = () => {
    show();
    if (!video.paused) requestAnimationFrame(follow);
  };
  const seek = frame => {
    video.currentTime = (frame + 0.5) / frames_per_second;
    show();
  };

  video.addEventListener("play", follow);
  video.addEventListener("timeupdate", show);
  slider.addEventListener("input", () => seek(Number(slider.value)));
  for (const button of player.querySelectorAll("button"))
    button.addEventListener("click", () => {
      seek(frameOf(Number(button.dataset.tick)));
      video.scrollIntoView({ block: "nearest" });
    });
  show();
}
