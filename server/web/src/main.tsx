import "./styles/index.css";

import { render } from "preact";

import { followLink } from "./opening";
import { App } from "./views/App";
import { Workspace } from "./workspace";

const root = document.getElementById("modeller") as HTMLElement;
let isRenderScheduled = false;

// Changes come in bursts, and some while the page is being rendered.
const workspace: Workspace = new Workspace(() => {
  if (isRenderScheduled) return;
  isRenderScheduled = true;
  queueMicrotask(() => {
    isRenderScheduled = false;
    render(<App workspace={workspace} />, root);
  });
});

workspace.render();
workspace.runAction(() => workspace.restore().finally(() => followLink(workspace)));
