// Plays the active stack in a loop.

export class Cine {
  framesASecond = 10;
  #request = 0;

  // `advance` shows the next slice, or returns false once there is nothing to play.
  constructor(advance) {
    this.advance = advance;
  }

  get isPlaying() {
    return this.#request !== 0;
  }

  play() {
    let due = 0;
    const tick = (now) => {
      this.#request = requestAnimationFrame(tick);
      const interval = 1000 / this.framesASecond;
      if (now < due) return;
      // After a hold-up it goes on from there, and neither hurries nor skips a slice.
      due = now - due > interval ? now + interval : due + interval;
      if (this.advance() === false) this.pause();
    };
    this.pause();
    this.#request = requestAnimationFrame(tick);
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.#request = 0;
  }
}
