// The reading page's life cycle.
import { mountRoom } from "./room.js";

mountRoom({ signal: new AbortController().signal });
