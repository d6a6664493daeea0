// Talks to the server. Addresses are relative, so that a proxy may put it under a prefix.

const TOKEN_KEY = "rigshift-token";

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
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
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.upload.onprogress = (sent) => onSent?.(sent.loaded / sent.total);
    request.onerror = () => reject(new Error("The server cannot be reached."));
    request.onload = () => {
      if (request.status < 400) resolve(request.response);
      else reject(new Error(request.response?.error ?? request.statusText, { cause: request.status }));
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

/** @param {unknown} problem An error, or nothing to clear the last one. */
export function complain(problem = null) {
  find("#problem").textContent = problem instanceof Error ? problem.message : "";
}
