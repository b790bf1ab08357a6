// Loads the dashboard. If one of its files fails to come, it reloads once the server answers
// again, since a wall screen has no one to do that.

import("./app.js").catch(() => {
  setInterval(async () => {
    const answer = await fetch("/").catch(() => null);
    if (answer?.ok) location.reload();
  }, 10_000);
});
