// A trajectory opened from the results.
import { mountLook } from "./look.js";
import { Viewer } from "./viewer/viewer.js";

mountLook({ viewer: new Viewer(document.getElementById("viewer")), signal: new AbortController().signal });
