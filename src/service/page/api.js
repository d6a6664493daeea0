// Talks to the server. Addresses are relative, so that a proxy may put it under a prefix.

const TOKEN_KEY = "rigshift-token";

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** @param {XMLHttpRequest} request */
function refusal({ status, statusText, response }) {
  // A server with no connection to spare answers before it has read who asks.
  if (status === 429) return "The server is busy. Try again in a moment.";
  return response?.error ?? `The server answered ${status} ${statusText}`;
}

/**
 * The JSON answer. A refusal is thrown as an error whose `cause` is its status.
 * @param {string} method
 * @param {string} path
 * @param {FormData} [body]
 * @param {(fraction: number) => void} [onSent] Why this is not `fetch`, which cannot follow an upload.
 * @returns {Promise<any>}
 */
export function ask(method, path, body, onSent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const token = sessionStorage.getItem(TOKEN_KEY);
    request.open(method, path);
    request.responseType = "json";
    // Asks for messages that name this page's controls, and not flags.
    request.setRequestHeader("Rigshift-Page", "1");
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.upload.onprogress = (sent) => onSent?.(sent.loaded / sent.total);
    const orFile = body ? ", or a file has changed since it was added. Add any such file again" : "";
    request.onerror = () => reject(new Error(`The server cannot be reached${orFile}.`));
    request.onload = () => {
      if (request.status < 400) resolve(request.response);
      else reject(new Error(refusal(request), { cause: request.status }));
    };
    request.send(body);
  });
}

/**
 * The element, which the page is known to have.
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {any}
 */
export function find(selector, within = document) {
  return within.querySelector(selector);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {unknown} problem An error, or nothing to clear the last one.
 * @param {string} preface
 */
export function complain(problem = null, preface = "") {
  find("#problem").textContent = problem instanceof Error ? preface + problem.message : "";
}
