"use strict";
// A report's filters are after the # of its address, which a browser does not send.
document.forms[0].action += location.hash;
