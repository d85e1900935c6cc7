// Runs before the page is drawn, so that it has its theme and its scripted controls from the start.

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
document.documentElement.classList.add("has-scripts");
