// {{ mark }}
// Points "← Case archive" at the search and the place from which the reader opened this case.
"use strict";

try {
  const address = sessionStorage.getItem(new URL(".", location.href).href);
  if (address) document.querySelector(".brand").href = address;
} catch {
  // The browser allows no storage, so the link leads to the top of the index.
}
