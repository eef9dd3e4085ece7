// A trajectory opened from the results.
import { mountLook } from "./look.js";

mountLook({ signal: new AbortController().signal });
