// Where each abstract state goes on the map: later ones to the right, better ones higher.

const HORIZON = 40;
const NUDGES = 60;
const CLEARANCE = 14;

/** The mean turn at which each state is met, by following the chain from its starts. */
function depthsOf(states) {
  const visits = states.map(() => 0);
  const turns = states.map(() => 0);
  let present = states.map(({ start }) => start);
  for (let turn = 0; turn < HORIZON; turn++) {
    present.forEach((chance, index) => {
      visits[index] += chance;
      turns[index] += turn * chance;
    });
    present = states.map((_, to) =>
      states.reduce((sum, { next }, from) => sum + present[from] * next[to], 0),
    );
  }
  return turns.map((sum, index) => (visits[index] ? sum / visits[index] : HORIZON));
}

/** Each number's place in their order, from 0 to 1. Ranks fill the map where numbers would bunch. */
function ranksOf(numbers) {
  const order = [...numbers.keys()].sort((a, b) => numbers[a] - numbers[b]);
  return numbers.map((_, index) =>
    numbers.length > 1 ? order.indexOf(index) / (numbers.length - 1) : 0.5,
  );
}

/** A circle `{x, y, radius}` for each state, all inside the box and clear of each other. */
export function layOut(states, width, height) {
  const largest = Math.max(...states.map(({ share }) => share));
  const across = ranksOf(depthsOf(states));
  const up = ranksOf(states.map(({ value }) => value));
  const growth = Math.min(width / 40, 16);
  const margin = 16 + growth;
  const circles = states.map(({ share }, index) => ({
    x: margin + across[index] * (width - 2 * margin),
    y: height - margin - up[index] * (height - 2 * margin),
    radius: 11 + growth * Math.sqrt(share / largest),
  }));
  const within = (place, size) => Math.min(Math.max(place, margin), size - margin);
  for (let nudge = 0; nudge < NUDGES; nudge++) {
    for (const a of circles) {
      for (const b of circles) {
        const distance = Math.hypot(a.x - b.x, a.y - b.y);
        const overlap = a.radius + b.radius + CLEARANCE - distance;
        if (!distance || overlap <= 0) continue;
        const push = overlap / distance / 2;
        [a.x, a.y] = [
          within(a.x + push * (a.x - b.x), width),
          within(a.y + push * (a.y - b.y), height),
        ];
      }
    }
  }
  return circles;
}

/** A bowed arrow between two circles' rims, as SVG paths. The way back bows to the other side. */
export function arrowBetween(from, to, thickness) {
  const bend = {
    x: (from.x + to.x) / 2 + (to.y - from.y) / 7,
    y: (from.y + to.y) / 2 - (to.x - from.x) / 7,
  };
  const offRim = (circle, out, aside = 0) => {
    const angle = Math.atan2(bend.y - circle.y, bend.x - circle.x);
    const [cos, sin, reach] = [Math.cos(angle), Math.sin(angle), circle.radius + out];
    return `${circle.x + reach * cos - aside * sin} ${circle.y + reach * sin + aside * cos}`;
  };
  const [length, half] = [8 + thickness, 2.5 + 0.7 * thickness];
  return {
    shaft: `M ${offRim(from, 0)} Q ${bend.x} ${bend.y} ${offRim(to, length)}`,
    head: `M ${offRim(to, 2)} L ${offRim(to, length, half)} L ${offRim(to, length, -half)} Z`,
  };
}
